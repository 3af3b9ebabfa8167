import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import EmptyReply, UnusableReply
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.judge import judge, needs_judge, read_verdicts
from support.talk import cell_of, finished


def entry(met=True, **changes):
    return {
        "expectedOutcome": "It is said.",
        "reasoning": "See ```x```.",
        "metExpectation": met,
    } | changes


TWO = json.dumps([entry("true"), entry(0)])


@pytest.mark.parametrize(
    "reply",
    [
        f'{{"results": {TWO}}}',
        TWO,
        f'```json\n{{"results": {TWO}}}\n```',
        f"Here:\n```\n{TWO}```\nOK",
    ],
)
def test_plain_fenced_and_bare_replies_are_read(reply):
    assert [verdict["met"] for verdict in read_verdicts(reply, 2)] == [True, False]


@pytest.mark.parametrize(
    "reply",
    [
        {"results": []},
        {"results": [entry()]},
        {"results": [entry()] * 3},
        {"results": [entry(), entry("perhaps")]},
        {"results": [entry(), {"metExpectation": True}]},
        {"results": [entry(), True]},
        {"results": None},
        {},
        True,
    ],
)
def test_anything_but_one_verdict_each_is_unusable(reply):
    with pytest.raises(UnusableReply):
        read_verdicts(json.dumps(reply), 2)


def test_an_empty_reply_is_told_apart():
    with pytest.raises(EmptyReply):
        read_verdicts(" \n", 1)


@given(st.text(alphabet='`json{}[]":, \n\ud800'))
def test_no_text_crashes_the_reader(text):
    with pytest.raises(UnusableReply):
        read_verdicts(text, 1)


def test_the_judge_is_needed_only_for_scored_assertions_of_a_finished_episode(starter):
    cell = cell_of(starter)
    assert needs_judge(cell.task("2"), "user_stop")
    assert not needs_judge(cell.task("2"), "max_steps")
    assert not needs_judge(cell.task("0"), "user_stop")


def test_a_slots_name_in_the_transcript_stays_text(starter):
    cell, asked = cell_of(starter), []

    async def ask(messages, read, *, subject=None):
        asked.append(messages[1]["content"])
        return read(TWO)

    messages = [Message("user", "{nl_assertions} \\1"), Message("assistant")]
    assert len(finished(judge(ask, cell, cell.task("2"), messages))) == 2
    assert "user: {nl_assertions} \\1\nassistant: None" in asked[0]
