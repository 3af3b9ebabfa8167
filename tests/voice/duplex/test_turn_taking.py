import pytest

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.speech.ticks import Chunk, Tick
from seatau_harness.voice.duplex.history import history_of
from seatau_harness.voice.duplex.turn_taking import Floor, Thresholds, choose

LIMITS = Thresholds()
TALKING = {"has_speech": True}
RULES = {
    "it talks on into silence": (TALKING, "keep_talking"),
    "it talks on for 4 ticks of the agent": (TALKING | {"agent_run": 4}, "keep_talking"),
    "it yields at the 5th": (TALKING | {"agent_run": 5}, "stop_talking"),
    "if it insists, it talks on for 24": (
        TALKING | {"agent_run": 24, "insists": True},
        "keep_talking",
    ),
    "and yields at the 25th": (TALKING | {"agent_run": 25, "insists": True}, "stop_talking"),
    "a backchannel is finished": (
        TALKING | {"agent_run": 99, "is_backchannel": True},
        "keep_talking",
    ),
    "speech comes before a result": (TALKING | {"has_result": True}, "keep_talking"),
    "a result is acted on at once": ({"has_result": True, "agent_run": 3}, "generate_message"),
    "it considers cutting in at each 10th tick": ({"agent_run": 1, "tick": 59}, "consider"),
    "and at no other": ({"agent_run": 1, "tick": 60, "user_quiet": 99}, "wait"),
    "and not in silence": ({"tick": 59}, "wait"),
    "it speaks when both are quiet": ({"agent_quiet": 6, "user_quiet": 26}, "generate_message"),
    "not 5 ticks after the agent": ({"agent_quiet": 5, "user_quiet": 26}, "wait"),
    "not 25 ticks after itself": ({"agent_quiet": 6, "user_quiet": 25}, "wait"),
}


@pytest.mark.parametrize("rule", RULES)
def test_the_first_rule_that_applies_chooses_the_action(rule):
    floor, action = RULES[rule]
    assert choose(Floor(**floor), LIMITS, is_patient=False) == action


def test_a_patient_user_never_considers_cutting_in():
    assert choose(Floor(agent_run=1, tick=59), LIMITS, is_patient=True) == "wait"


def heard(user, agent, tools=None):
    """A letter is one tick of speech. A change of case or a gap begins a new utterance."""

    def chunks(lane):
        number, last = 0, " "
        for letter in lane:
            number += last == " " or last.isupper() != letter.isupper()
            yield Chunk(True, letter, number) if (last := letter) != " " else Chunk()

    ticks = [Tick(*pair) for pair in zip(chunks(user), chunks(agent), strict=True)]
    for at, messages in (tools or {}).items():
        ticks[at] = ticks[at]._replace(tools=messages)
    greeting = Tick(agent=Chunk(False, "Hi!", -1))
    history = history_of([greeting, *ticks], LIMITS._replace(long_silence=4))
    return [(message.role[0], message.content) for message in history]


def test_speech_within_the_others_splits_it_at_its_end():
    assert heard("  xy   ", "abcdef ") == [("a", "abcd"), ("u", "xy"), ("a", "ef")]


def test_other_overlaps_are_ordered_by_start_and_unfinished_speech_is_marked():
    assert heard("wxyz  ", "  abcd") == [
        ("u", "wxyz"),
        ("a", "abcd [CURRENTLY SPEAKING, INCOMPLETE]"),
    ]


def test_a_long_silence_is_noted_and_the_greeting_is_not_heard():
    assert heard("    x   y     ", "              ") == [
        ("a", "[Both parties silent for 1.0 seconds]"),
        ("u", "x\ny"),
        ("a", "[Both parties silent for 1.0 seconds]"),
    ]


def test_the_user_sees_its_own_tools_and_not_the_agents():
    def used(side):
        call = ToolCall("c", "look", {}, side)
        return Message(side, None, (call,)), Message("tool", side, call_id="c", requestor=side)

    tools = {1: used("assistant"), 2: used("user")}
    assert heard("   ", "a  ", tools) == [("a", "a"), ("u", None), ("t", "user")]
