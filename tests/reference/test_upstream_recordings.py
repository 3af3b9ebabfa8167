"""Under the edition tau2, we ask, answer, end and score as tau2-bench 1.0.1 did."""

import json

import pytest

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.cell_id import CellId
from seatau_harness.conversation.chat import Reply
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.rewards.judge import needs_judge
from seatau_harness.metrics.rewards.reward import score
from support.recordings import (
    UPSTREAM,
    body_of,
    digest,
    judged,
    load_openings,
    load_recordings,
    play,
    strictly,
)

# docs/reference/scoring.md lists these, and the reference's recordings test what we do instead.
OTHER_VERDICTS = ("judge_fenced", "judge_empty")


@pytest.fixture(scope="module")
def pack(shared):
    return open_pack(shared / "tau2.tar.xz")


def replay(pack, record):
    dialogue, asked, refusal = play(pack, record)
    c = dialogue.conversation
    calls = [(call["role"], call["request_sha256"]) for call in record["calls"]]
    assert asked == [call for call in calls if call[0] != "judge"]
    transcript = [message.to_json(turn) for turn, message in enumerate(c.messages)]
    assert strictly(transcript) == strictly(record["messages"])
    if record["crash"] and record["crash"]["stage"] == "conversation":
        assert isinstance(refusal, UnusableReply)  # and so it can be drawn again
        return
    if record["play"] in OTHER_VERDICTS:
        return
    assert c.termination == record["termination_reason"]
    verdicts, last = None, record["calls"][-1]
    assert needs_judge(c.task, c.termination) == (last["role"] == "judge")
    if last["role"] == "judge":
        verdicts, request = judged(c, last["reply"]["content"])
        assert digest(request) == last["request_sha256"]
    scored = score(c.cell, c.task, c.messages, c.termination, verdicts=verdicts)
    assert strictly(scored.info) == strictly(record["reward_info"])


def test_every_recording_replays(shared, pack):
    recordings = list(load_recordings(shared, folder=UPSTREAM))
    assert len(recordings) == 504
    for record in recordings:
        try:
            replay(pack, record)
        except Exception as error:
            error.add_note(f"In {record['id']} ({record['play']})")
            raise


def test_first_requests_are_the_same_down_to_the_order_of_keys(shared, pack):
    openings = dict(load_openings(shared, UPSTREAM))
    assert len(openings) == 4
    for name, opening in openings.items():
        cell = compile_cell(pack, CellId(*name.removesuffix(".json.xz").split("__")))
        dialogue, sent = Dialogue(cell, cell.task(opening["task_id"])), opening["requests"]
        for role in "user", "agent":
            body = body_of(dialogue.request)
            theirs = [{k: v for k, v in m.items() if v is not None} for m in sent[role]["messages"]]
            assert body["messages"] == theirs, name
            assert json.dumps(body.get("tools")) == json.dumps(sent[role].get("tools")), name
            dialogue.take(Reply(sent["agent"]["messages"][-1]["content"]))
