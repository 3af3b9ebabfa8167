"""Given the replies that upstream was given, banking asks, answers, ends and scores as it did."""

import json

import pytest

from seatau_harness.common.asking import UnusableReply
from seatau_harness.conversation.chat import Reply
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.banking.retrieval.variants import VARIANTS
from seatau_harness.metrics.rewards.judge import needs_judge
from seatau_harness.metrics.rewards.reward import score
from support.banking import RECORDED, banking_cell, serve
from support.recordings import (
    body_of,
    digest,
    digest_of,
    judged,
    load_openings,
    load_recordings,
    reply_of,
    strictly,
)

# As in the other domains, we read a fenced verdict and refuse an empty one.
DIFFERENT_JUDGING = ("judge_fenced", "judge_empty")


def played(pack, record):
    """The dialogue, the role and digest of each request, and whether a reply was refused."""
    cell = banking_cell(pack, record["retrieval_config"], record["retrieval_config_kwargs"])
    rules = Rules(max_steps=record["max_steps"], max_errors=record["max_errors"])
    dialogue = Dialogue(cell, cell.task(record["task_id"]), agent=record["agent"], rules=rules)
    asked = []
    for call in record["calls"]:
        if call["role"] != "judge":
            asked.append((dialogue.request.role, digest_of(dialogue.request)))
            try:
                dialogue.take(reply_of(call))
            except UnusableReply:
                return dialogue, asked, True
            serve(dialogue)
    return dialogue, asked, False


def changes(conversation):
    """As upstream spells them: its tables keep their rows under `data`."""
    found = {}
    start = conversation.cell.environment(conversation.task)
    for difference in conversation.environment.differences(start):
        _, _, table, rest = difference["path"].split("/", 3)
        found[f"/{table}/data/{rest}"] = difference["actual"]
    return found


def replay(pack, record):
    dialogue, asked, was_refused = played(pack, record)
    conversation, loose = dialogue.conversation, record["kind"] == "loose"
    transcript = [message.to_json(i) for i, message in enumerate(conversation.messages)]
    # Error texts are not binding in loose recordings, but ours are the same there too.
    for ours, theirs in zip(transcript, record["messages"], strict=True):
        assert strictly(ours) == strictly(theirs)
    assert (
        loose or asked == [(c["role"], c["request_sha256"]) for c in record["calls"]][: len(asked)]
    )
    assert strictly(changes(conversation)) == strictly(record["changes"]["db"])
    crash = record["crash"]
    assert was_refused == bool(crash and crash["stage"] == "conversation")
    ending = crash["conversation_ended"] if crash else record["termination_reason"]
    assert conversation.termination == ending
    if was_refused or record["play"] in DIFFERENT_JUDGING:
        return

    verdicts, last = None, record["calls"][-1]
    assert needs_judge(conversation.task, ending) == (last["role"] == "judge")
    if last["role"] == "judge":
        verdicts, request = judged(conversation, last["reply"]["content"])
        assert loose or digest(request) == last["request_sha256"]
    c = conversation
    info = score(c.cell, c.task, c.messages, ending, verdicts=verdicts).info
    assert strictly(info) == strictly(record["reward_info"])


def test_every_recording_replays(shared, banking):
    recordings = list(load_recordings(shared, folder=RECORDED))
    assert len(recordings) == 424
    for record in recordings:
        try:
            replay(banking, record)
        except Exception as error:
            error.add_note(f"In {record['id']} ({record['play']})")
            raise


@pytest.fixture(scope="module")
def openings(shared):
    return dict(load_openings(shared, RECORDED))


def test_the_variants_are_upstreams(openings):
    assert {opening["retrieval_config"] for opening in openings.values()} == VARIANTS.keys()
    assert len(VARIANTS) == 20


def test_first_requests_are_the_same_down_to_the_order_of_keys(banking, openings):
    for name, opening in openings.items():
        cell, sent = banking_cell(banking, opening["retrieval_config"]), opening["requests"]
        dialogue = Dialogue(cell, cell.task(opening["task_id"]), agent=opening["agent"])
        for role in "user", "agent":
            body = body_of(dialogue.request)
            assert body["messages"] == sent[role]["messages"], name
            assert json.dumps(body.get("tools")) == json.dumps(sent[role].get("tools")), name
            dialogue.take(Reply(sent["agent"]["messages"][-1]["content"]))
