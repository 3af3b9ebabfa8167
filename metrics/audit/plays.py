"""Scripted conversations, scored as real ones are. The judge is taken to agree to everything."""

from collections.abc import Sequence
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json, encode
from seatau_harness.domains.messages import STOP, Message, ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.domains.tool import ToolBug
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.rewards.checks import ScoringError
from seatau_harness.metrics.rewards.judge import AssertionVerdict, judged_assertions
from seatau_harness.metrics.rewards.reward import score


class PlayResult(NamedTuple):
    failure: str  # why the reward is not 1; empty if it is
    refused: frozenset[int] = frozenset()  # positions of the calls that failed


def play_nothing(cell: Cell, task: Task) -> PlayResult:
    try:
        world = cell.expected_environment(task)
    except InputError:
        return PlayResult(_failure(cell, task, []))
    key = ("idle", world, cell.repairs, cell.greeting)
    return cell.pack.share(key, lambda: PlayResult(_failure(cell, task, [])))


def play_actions(cell: Cell, task: Task, arguments: Sequence[Json] | None = None) -> PlayResult:
    """The expected actions, then all that has to be said. By default enums are as schemas show."""
    calls = expected_calls(cell, task, arguments)
    try:
        world = cell.expected_environment(task)
    except InputError as error:
        return PlayResult(str(error))
    # Most cells differ only in prose, and share the outcome with the English one.
    received = [(call.arguments, cell.canonical_arguments(call)) for call in calls]
    key = ("play", world, cell.repairs, encode(received))
    return cell.pack.share(key, lambda: _play(cell, task, calls))


def expected_calls(
    cell: Cell, task: Task, arguments: Sequence[Json] | None = None
) -> list[ToolCall]:
    if arguments is None:
        arguments = [cell.localized_arguments(action) for action in task.actions]
    return [
        ToolCall(action.action_id, action.name, given, action.requestor)
        for action, given in zip(task.actions, arguments, strict=True)
    ]


def _play(cell: Cell, task: Task, calls: Sequence[ToolCall]) -> PlayResult:
    environment = cell.environment(task)
    turns, refused = [], set()
    for position, call in enumerate(calls):
        try:
            result = environment.execute(call)
        except ToolBug as bug:
            return PlayResult(str(bug))
        turns += [Message(call.requestor, tool_calls=(call,)), result]
        if result.error:
            refused.add(position)
    criteria = task.evaluation_criteria
    turns.append(Message("assistant", "\n".join((criteria and criteria.communicate_info) or ())))
    return PlayResult(_failure(cell, task, turns), frozenset(refused))


def _failure(cell: Cell, task: Task, turns: list[Message]) -> str:
    opening = task.history or [Message("assistant", cell.greeting)]
    messages = [*opening, *turns, Message("assistant", ""), Message("user", STOP)]
    verdicts = [
        AssertionVerdict(nl_assertion=a, met=True, justification="")
        for a in judged_assertions(task)
    ]
    in_language = [TurnLabel(len(messages) - 2, cell.expected_labels("assistant")[0], 1.0)]
    try:
        result = score(cell, task, messages, "user_stop", verdicts=verdicts, labels=in_language)
    except (InputError, ScoringError) as error:
        return str(error)
    missed = [name for name, value in (result.info["reward_breakdown"] or {}).items() if value < 1]
    broken = [check for check in result.info.get("rule_checks") or () if not check["met"]]
    why = "".join(f". {check['rule']}: {check['detail'].rstrip('.')}" for check in broken)
    return f"It fails on {' and '.join(missed)}{why}" if missed else ""
