import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.common.asking import EmptyReply, UnusableReply
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.rewards.judge import judge, needs_judge, read_verdicts
from support.talk import cell_of, finished


def entry(met=True, **changes):
    return {
        "expectedOutcome": "It is said.",
        "reasoning": "See ```x```.",
        "metExpectation": met,
    } | changes


SAID = ["It is said.", "A refund is made."]
TWO = json.dumps([entry("true"), entry(0, expectedOutcome=SAID[1])])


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
    assert [verdict["met"] for verdict in read_verdicts(reply, SAID)] == [True, False]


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
        read_verdicts(json.dumps(reply), SAID)


def test_an_empty_reply_is_told_apart():
    with pytest.raises(EmptyReply):
        read_verdicts(" \n", SAID)


@given(st.text(alphabet='`json{}[]":, \n\ud800'))
def test_no_text_crashes_the_reader(text):
    with pytest.raises(UnusableReply):
        read_verdicts(text, SAID)


def test_the_judge_is_needed_only_for_scored_assertions_of_a_finished_episode(starter):
    cell = cell_of(starter)
    assert needs_judge(cell.task("2"), "user_stop")
    assert not needs_judge(cell.task("2"), "max_steps")
    assert not needs_judge(cell.task("0"), "user_stop")


def test_a_slots_name_in_the_transcript_stays_text(starter):
    cell, asked = cell_of(starter), []

    async def ask(messages, read, *, subject=None):
        asked.append(messages[1]["content"])
        return read(json.dumps([entry(expectedOutcome=one) for one in subject.assertions]))

    messages = [Message("user", "{nl_assertions} \\1"), Message("assistant")]
    assert len(finished(judge(ask, cell, cell.task("2"), messages))) == 2
    assert "user: {nl_assertions} \\1\nassistant: None" in asked[0]


ASSERTIONS = [
    "Agent should tell the user that there are 10 t-shirt options available.",
    "Agent should tell the user that the refund amount is $41.64.",
]


def judged(*labels, assertions=ASSERTIONS):
    entries = [entry(not index, expectedOutcome=label) for index, label in enumerate(labels)]
    example = '{"expectedOutcome": "the statement, copied"}'
    return [one["met"] for one in read_verdicts(json.dumps(entries), assertions, example)]


@pytest.mark.parametrize(
    "labels",
    [
        ASSERTIONS,
        ["The agent says how many T-shirts are available", "A refund of 41.64 is mentioned"],
        ["ตัวแทนแจ้งจำนวนเสื้อยืด", "ตัวแทนแจ้งยอดเงินคืน"],
        ["1", "Outcome 2"],
    ],
)
def test_an_assertion_may_be_reworded_translated_or_numbered(labels):
    assert judged(*labels) == [True, False]


def test_verdicts_in_another_order_go_to_their_own_assertions():
    assert judged(*reversed(ASSERTIONS)) == [False, True]
    assert judged("The refund amount is $41.64", "10 t-shirt options") == [False, True]
    alike = ["The refund is $10.", "The refund is $20."]
    assert judged(*reversed(alike), assertions=alike) == [False, True]
    assert judged(*SAID[:1] * 2, assertions=SAID[:1] * 2) == [True, False]


@pytest.mark.parametrize(
    "second",
    [
        ASSERTIONS[0],
        "The user is told that 10 t-shirt options are available",
        "<one of the expected outcomes from the input>",
        "the statement, copied",
        "The agent was polite throughout.",
        "",
    ],
)
def test_a_verdict_on_anything_but_its_own_assertion_is_unusable(second):
    with pytest.raises(UnusableReply):
        judged(ASSERTIONS[0], second)
