"""Finds the arguments that are wrong because the line changed what the user had said rightly."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.writes import FailureCause
from seatau_harness.metrics.speech.hearing import folded, leaves, spoken_values, values_of

LEAST_LIKENESS = 0.3  # of an argument to the value that it is taken for
FEWEST_DIGITS = 3
RECOGNISABLE = 3  # characters in a row
_DEEDS = ("wrong_argument", "extra_write")  # which no failed look-up explains


class Mishearing(NamedTuple):
    turn_idx: int  # of the call
    tool: str
    argument: str
    said: str
    used: str
    is_refused: bool


class _AgentCall(NamedTuple):
    turn_idx: int
    call: ToolCall
    is_refused: bool


def mishearings(task: Task, messages: Sequence[Message]) -> list[Mishearing]:
    """Return each argument in which the agent used a value as it was last heard, and wrongly."""
    spoken, values = list(spoken_values(task, messages)), values_of(task).values()
    known = {folded(part) for _, value in values for part in (value, *value.split())}
    found = []
    for turn, call, is_refused in _agent_calls(messages):
        latest = {one.value: one for one in spoken if one.turn_idx < turn}
        lost = [
            (part, heard)
            for one in latest.values()
            if not one.has_survived
            for heard in [folded(messages[one.turn_idx].heard or "")]
            for part in dict.fromkeys([one.value, *one.value.split()])  # a name has two arguments
            if part == one.value or folded(part) not in heard
        ]
        for argument, value in call.arguments.items() if lost else ():
            expected = [a.arguments.get(argument) for a in task.actions if a.name == call.name]
            wanted = {folded(text) for _, text in leaves(expected)}
            for _, used in leaves(value):
                sound = folded(used)
                alike = [
                    (likeness, said)
                    for said, heard in lost
                    for likeness in [_likeness(said, sound)]
                    if (likeness >= LEAST_LIKENESS and _is_as_heard(sound, said, heard))
                    or (folded(said) in wanted and _is_all_that_is_left(sound, said, heard))
                ]
                likeness, said = max(alike, default=(0, ""))
                if said and likeness < 1 and sound not in known:
                    found.append(Mishearing(turn, call.name, argument, said, used, is_refused))
    return found


def misheard_cause(
    task: Task, messages: Sequence[Message], cause: FailureCause
) -> FailureCause | None:
    """Return the mishearing that led to this cause of a failure, if one did.

    Either it is in the write that went wrong, or it failed a look-up and nothing worked afterwards.
    A refused value that came through when it was said again leaves the failure to the agent.
    """
    calls, spoken = list(_agent_calls(messages)), list(spoken_values(task, messages))
    for one in mishearings(task, messages):
        repeats = [
            said.has_survived
            for said in spoken
            if said.turn_idx > one.turn_idx and one.said in (said.value, *said.value.split())
        ]
        if one.is_refused and any(repeats):
            continue
        later = [
            made.call
            for made in calls
            if made.turn_idx > one.turn_idx and not made.is_refused
            if not made.call.name.startswith("transfer")
        ]
        redone = [call.arguments.get(one.argument) for call in later if call.name == one.tool]
        is_mended = folded(one.said) in {folded(text) for _, text in leaves(redone)}
        is_the_write = one.tool == cause.tool and cause.argument in (None, one.argument)
        is_dead_end = one.is_refused and not later and cause.mode not in _DEEDS
        if is_dead_end or (is_the_write and not (one.is_refused and is_mended)):
            return FailureCause("misheard", one.tool, one.argument)
    return None


def _is_as_heard(sound: str, said: str, heard: str) -> bool:
    """An agent may put back the usual letters of an id, and take only its digits by ear."""
    digits, said_digits = (re.sub(r"\D", "", one) for one in (sound, said))
    return sound in heard or (
        len(digits) >= FEWEST_DIGITS and said_digits != digits and digits in heard
    )


def _is_all_that_is_left(sound: str, said: str, heard: str) -> bool:
    """Say whether the line lost nearly all of a value, and the agent passed on the little left."""
    whole = folded(said)
    stretches = (whole[at : at + RECOGNISABLE] for at in range(len(whole) - RECOGNISABLE + 1))
    return sound in whole and sound in heard and not any(one in heard for one in stretches)


def _likeness(said: str, sound: str) -> float:
    return Levenshtein.normalized_similarity(folded(said), sound)


def _agent_calls(messages: Sequence[Message]) -> Iterator[_AgentCall]:
    for turn, message in enumerate(messages):
        if message.role == "assistant":
            for place, call in enumerate(message.tool_calls, turn + 1):
                yield _AgentCall(turn, call, place >= len(messages) or messages[place].error)
