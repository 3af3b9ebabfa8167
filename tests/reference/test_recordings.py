"""Given the replies that the reference was given, we ask, answer, end and score as it did."""

import json
import re

import pytest

from seatau_harness.common.asking import EmptyReply, UnusableReply
from seatau_harness.conversation.chat import Reply
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    find_detector_file,
    label_turns,
)
from seatau_harness.metrics.rewards.judge import needs_judge
from seatau_harness.metrics.rewards.reward import score
from support.recordings import (
    body_of,
    cell_of,
    digest,
    judged,
    load_openings,
    load_recordings,
    play,
    strictly,
)

# Those that we handle differently on purpose. Each has a test of its own below.
UNUSABLE_REPLIES = ("user_null_reply", "broken_json_arguments")
DIFFERENT_SCORING = ("unknown_tool", "judge_fenced", "judge_empty")
NEW_BILL_ID = re.compile(r"\bB[0-9a-f]{8}\b")


@pytest.fixture(scope="module")
def detector():
    return LanguageDetector(find_detector_file(None))


@pytest.fixture(scope="module")
def recordings(shared):
    return list(load_recordings(shared))


def of_play(recordings, name):
    chosen = [record for record in recordings if record["play"] == name]
    assert chosen
    return chosen


def scored(conversation, verdicts=None, labels=None):
    c = conversation
    return score(c.cell, c.task, c.messages, c.termination, verdicts=verdicts, labels=labels)


def changes(conversation):
    start = conversation.cell.environment(conversation.task, solo=conversation.solo)
    found = {"db": {}, "user_db": {}}
    for difference in conversation.environment.differences(start):
        _, database, path = difference["path"].split("/", 2)
        found[database][f"/{path}"] = difference["actual"]
    return found


def recorded_changes(record):
    return {
        database: {
            path: None if value == {"$removed": True} else value
            for path, value in (record["changes"].get(database) or {}).items()
        }
        for database in ("db", "user_db")
    }


def replay(pack, record, detector):
    dialogue, asked, refusal = play(pack, record)
    conversation, loose = dialogue.conversation, record["kind"] == "loose"
    calls = [(call["role"], call["request_sha256"]) for call in record["calls"]]
    transcript = [message.to_json(i) for i, message in enumerate(conversation.messages)]
    changed = strictly(changes(conversation))

    if loose:  # error texts are the interpreter's there, and new bills' ids random
        assert [m.get("error") for m in transcript] == [m.get("error") for m in record["messages"]]
        changed = NEW_BILL_ID.sub("B????????", changed)
    else:
        assert strictly(transcript) == strictly(record["messages"])
        assert asked == [call for call in calls if call[0] != "judge"]
    assert changed == strictly(recorded_changes(record))
    if record["play"] in UNUSABLE_REPLIES:
        return
    if refusal:  # the agent's empty reply, which the scheduler turns into this ending
        assert isinstance(refusal, EmptyReply)
        dialogue.forfeit("too_many_errors")
    ending = record["crash"]["conversation_ended"] if record["crash"] else None
    assert conversation.termination == (ending or record["termination_reason"])
    if record["play"] in DIFFERENT_SCORING:
        return

    verdicts, last = None, record["calls"][-1]
    assert needs_judge(conversation.task, conversation.termination) == (last["role"] == "judge")
    if last["role"] == "judge":
        verdicts, request = judged(conversation, last["reply"]["content"])
        assert loose or digest(request) == last["request_sha256"]
    labels = label_turns(detector, conversation.messages)
    assert strictly(scored(conversation, verdicts, labels).info) == strictly(record["reward_info"])


def test_no_recording_is_left_out(recordings):
    assert len(recordings) == 1520
    assert {r["domain"].partition("-")[0] for r in recordings} == {"airline", "retail", "telecom"}


@pytest.mark.parametrize("domain", ["airline", "retail", "telecom"])
def test_every_recording_replays(real_pack, recordings, detector, domain):
    for record in recordings:
        if record["domain"].startswith(domain):
            try:
                replay(real_pack, record, detector)
            except Exception as error:
                error.add_note(f"In {record['id']} ({record['play']})")
                raise


def test_first_requests_are_the_same_down_to_the_order_of_keys(shared, real_pack):
    openings = dict(load_openings(shared))
    assert openings
    for name, opening in openings.items():
        cell, sent = cell_of(real_pack, opening), opening["requests"]
        dialogue = Dialogue(cell, cell.task(opening["task_id"]), agent=opening["agent"])
        for role in [role for role in ("user", "agent") if role in sent]:
            request, body = dialogue.request, body_of(dialogue.request)
            assert request.role == role, name
            assert body["messages"] == sent[role]["messages"], name
            assert json.dumps(body.get("tools")) == json.dumps(sent[role].get("tools")), name
            assert (request.tools and request.tool_choice) == sent[role].get("tool_choice"), name
            assert digest(body) == opening["request_sha256"][role], name
            if role == "user":
                dialogue.take(Reply(sent["agent"]["messages"][-1]["content"]))
        if "judge" in sent:
            quoted = re.search(
                r"\nassistant: (.*)\nuser: (.*)\n", sent["judge"]["messages"][1]["content"]
            )
            for content in quoted.groups():
                dialogue.take(Reply(content))
            assertions = dialogue.conversation.task.evaluation_criteria.nl_assertions
            _, request = judged(dialogue.conversation, agreeing(assertions))
            assert request["messages"] == sent["judge"]["messages"], name


def agreeing(assertions):
    results = [{"expectedOutcome": a, "reasoning": "", "metExpectation": True} for a in assertions]
    return json.dumps({"results": results})


def test_an_invented_tool_gets_an_error_and_the_episode_its_usual_score(real_pack, recordings):
    for record in of_play(recordings, "unknown_tool"):
        conversation = play(real_pack, record)[0].conversation
        verdicts = None
        if needs_judge(conversation.task, conversation.termination):
            assertions = conversation.task.evaluation_criteria.nl_assertions
            verdicts, _ = judged(conversation, agreeing(assertions))
        assert record["reward_info"] is None
        assert conversation.errors
        assert scored(conversation, verdicts).reward == 1, record["id"]


@pytest.mark.parametrize("name", UNUSABLE_REPLIES)
def test_an_unusable_reply_is_refused_and_can_be_drawn_again(real_pack, recordings, name):
    for record in of_play(recordings, name):
        dialogue, asked, refusal = play(real_pack, record)
        assert isinstance(refusal, EmptyReply) == (name == "user_null_reply")
        assert isinstance(refusal, UnusableReply)
        assert digest(body_of(dialogue.request)) == asked[-1][1]
        dialogue.take(Reply("Let me try that again."))
        assert len(dialogue.conversation.messages) == len(record["messages"]) + 1


def test_a_fenced_verdict_is_read(real_pack, recordings):
    for record in of_play(recordings, "judge_fenced"):
        conversation = play(real_pack, record)[0].conversation
        verdicts, _ = judged(conversation, record["calls"][-1]["reply"]["content"])
        assert record["reward_info"] is None
        assert scored(conversation, verdicts).reward == 1


def test_no_verdict_is_not_a_pass(real_pack, recordings):
    for record in of_play(recordings, "judge_empty"):
        conversation = play(real_pack, record)[0].conversation
        assert record["reward_info"]["reward"] == 1
        with pytest.raises(UnusableReply, match="0 of"):
            judged(conversation, record["calls"][-1]["reply"]["content"])


def test_new_bills_get_the_same_id_in_every_run(real_pack, recordings):
    for record in of_play(recordings, "random_bill_id"):
        first, second = (changes(play(real_pack, record)[0].conversation) for _ in range(2))
        assert NEW_BILL_ID.search(strictly(first))
        assert first == second
