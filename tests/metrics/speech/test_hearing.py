import random
import string

import pytest

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.mishearing import misheard_cause, mishearings
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.metrics.speech.hearing import (
    character_errors,
    hearing_of,
    is_doubtful,
    marked_differences,
)

FRAMES = ("The order is {}, please.", "订单号是{}，谢谢。", "หมายเลขคือ {} ค่ะ", "Mã đơn là {} ạ.")
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def task_with(*orders, known=None):
    actions = [{"action_id": "0", "name": "cancel", "arguments": {"id": one}} for one in orders]
    told = {"domain": "x", "reason_for_call": "", "task_instructions": "", "known_info": known}
    criteria = {"actions": actions}
    return Task(id="0", user_scenario={"instructions": told}, evaluation_criteria=criteria)


def spoken(said, heard):
    return Message("user", said, heard=heard)


def called(name, error=False, **arguments):
    call = ToolCall("1", name, arguments)
    return [Message("assistant", None, (call,)), Message("tool", "", error=error)]


@pytest.mark.parametrize(
    ("said", "heard", "errors"),
    [
        ("M, I, A, underscore, 3, 6.", "mia_36", 0),
        ("It is one nine one", "it is 191!", 0),
        ("订单号是一九", "訂單號是１９", 0),
        ("หนึ่ง เก้า", "๑๙", 0),
        ("mã là một chín", "ma là 19", 1),
        ("someone", "some1", 3),
        ("Yes.", "[inaudible]", 3),
    ],
)
def test_only_differences_of_sound_are_errors(said, heard, errors):
    assert character_errors(said, heard) == errors


@pytest.mark.parametrize(
    ("heard", "is_doubted"),
    [
        ("Yes, that is right. The order is W123456.", False),
        ("Yes, that's right, the order is W12346", False),
        ("Yes. The order is W123456.", False),
        ("Yes, that is right. The order is", True),
        ("Yeah, that is light. The order", True),
        ("The server is restarting. Try again.", True),
        ("", True),
    ],
)
def test_a_transcript_is_doubted_if_it_is_mostly_wrong_or_lacks_its_end(heard, is_doubted):
    assert is_doubtful("Yes, that is right. The order is W123456.", heard) == is_doubted


def test_a_value_survives_only_whole():
    task = task_with("#W123456", known="You are Mia Li, in 19122. You paid $45.")
    said = "I am Mia Li. Order W, 1, 2, 3, 4, 5, 6, in 19122, for $45."
    hearing = hearing_of(task, [spoken(said, "I am Mia Lee. Order W123456 in 191222 for $45")])
    assert hearing[2:] == (2, 1, 1, 0, 1, 1)


def test_said_is_marked_against_heard():
    said, heard = marked_differences("Add order W, 1, two, 3 now", "had order w 143 now.")
    assert (said, heard) == (
        ["", "Add", " order W, 1, ", "two", ", 3 now"],
        ["", "had", " order w 1", "4", "3 now."],
    )


def spelt(order, draws):
    if draws.random() < 0.3:
        return order
    return ", ".join(DIGITS[int(c)] if c.isdigit() and draws.random() < 0.3 else c for c in order)


def damaged(order, draws):
    at = draws.randrange(2, len(order))
    other = draws.choice(string.digits.replace(order[at], ""))
    return order[:at] + draws.choice([other, "", order[at] + other]) + order[at + 1 :]


@pytest.mark.parametrize("seed", range(4))
def test_planted_mishearings_are_found_exactly(seed):
    """Among them are the agent's own slips, the user's, and losses that the agent got past."""
    draws = random.Random(seed)
    for _ in range(100):
        orders = [f"#{letter}{draws.randrange(10**6, 10**7)}" for letter in "WXYZ"]
        messages, planted = [], []
        for order in orders:
            wrong, frame = damaged(order, draws), draws.choice(FRAMES)
            kind, hearings, used = draws.choice(
                [
                    ("sound", [(order, order)], order),
                    ("misheard", [(order, wrong)], wrong),
                    ("misheard", [(order, order), (order, wrong)], wrong),
                    ("misheard", [(order, wrong[2:])], wrong),
                    ("agent's slip", [(order, order)], wrong),
                    ("agent's slip", [(order, wrong), (order, order)], wrong),
                    ("agent's slip", [(order, wrong)], order[:2] + order[:1:-1] + "00"),
                    ("user's slip", [(wrong, wrong)], wrong),
                    ("guessed rightly", [(order, wrong)], order),
                ]
            )
            for pair in hearings:
                messages.append(spoken(*(frame.format(spelt(one, draws)) for one in pair)))
            planted += [(len(messages), order[1:], used)] * (kind == "misheard")
            messages += called("cancel", id=used)
        found = mishearings(task_with(*orders), messages)
        assert [(one.turn_idx, one.said, one.used) for one in found] == planted


LOST = spoken("I am Mia Li, and it is W123456.", "I am Mia Lee, and it is W123457.")
MISSING, WRONG = FailureCause("missing_write", "cancel"), FailureCause("wrong_argument", "cancel")
FAILED_LOOK_UP = called("find", error=True, first="Mia", last="Lee")
REFUSED = called("cancel", True, id="#W123457")
REPEATED = spoken(LOST.content, LOST.content)


@pytest.mark.parametrize(
    ("calls", "cause", "place"),
    [
        (called("cancel", id="#W123457"), WRONG._replace(argument="id"), "cancel.id"),
        (called("cancel", id="#W123457"), WRONG._replace(argument="reason"), None),
        (FAILED_LOOK_UP, MISSING, "find.last"),
        (FAILED_LOOK_UP + called("transfer_to_human_agents"), MISSING, "find.last"),
        (FAILED_LOOK_UP + called("find_by_email"), MISSING, None),
        (REFUSED + called("cancel", id="#W123456"), WRONG, None),
        ([*FAILED_LOOK_UP, LOST], MISSING, "find.last"),
        ([*FAILED_LOOK_UP, REPEATED], MISSING, None),
        ([*REFUSED, REPEATED, *called("cancel", id="#W654321")], WRONG, None),
        ([*called("cancel", id="#W123457"), REPEATED], WRONG, "cancel.id"),
    ],
)
def test_a_mishearing_is_the_mode_only_if_it_caused_the_failure(calls, cause, place):
    found = misheard_cause(task_with("#W123456", known="You are Mia Li."), [LOST, *calls], cause)
    assert (found and found.place) == place


@pytest.mark.parametrize(
    ("heard", "arguments", "is_misheard"),
    [
        ("It is.", {"id": ""}, True),
        ("It is W.", {"id": "#W"}, True),
        ("It is.", {"id": "#W999999"}, False),
        ("It is.", {"reason": ""}, False),
        ("It is W123457.", {"id": ""}, False),
    ],
)
def test_a_value_that_the_line_swallowed_is_misheard_too(heard, arguments, is_misheard):
    messages = [spoken("It is W123456.", heard), *called("cancel", True, **arguments)]
    assert bool(mishearings(task_with("#W123456"), messages)) == is_misheard
