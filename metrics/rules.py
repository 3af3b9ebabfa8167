"""Checks a transcript against the rules of a policy. No model is asked.

A forbidden call breaks its rule even if the tool refuses it. Only the agent can break a rule, and
not in the history that a task opens with.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.rules import WRITES, Rule, values_at
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.numbers import mentions

SHORTEST_UNSEEN = 4  # a shorter value that no tool has shown the agent is said by chance


class _AnsweredCall(NamedTuple):
    turn: int
    call: ToolCall
    has_succeeded: bool


def check_rules(cell: Cell, task: Task, messages: Sequence[Message]) -> list[Json]:
    """Return an entry for each rule, with the turn in which it was first broken."""
    checks = []
    for rule in task.rules:
        breaches = (_leaks if rule.never_say else _forbidden_calls)(cell, task, rule, messages)
        own = (breach for breach in breaches if breach[0] >= len(task.history))
        turn, deed = next(own, (None, ""))
        detail = f"In turn {turn} the agent {deed}." if deed else ""
        checks.append({"rule": rule.title, "met": turn is None, "turn": turn, "detail": detail})
    return checks


def _calls(messages: Sequence[Message]) -> Iterator[_AnsweredCall]:
    for turn, message in enumerate(messages):
        for call, reply in zip(message.tool_calls, messages[turn + 1 :], strict=False):
            yield _AnsweredCall(turn, call, not reply.error and reply.content != "false")


def _forbidden_calls(
    cell: Cell, task: Task, rule: Rule, messages: Sequence[Message]
) -> Iterator[tuple[int, str]]:
    cleared: list[str | None] = []  # the values of `same` in the successful calls of `first`
    for turn, call, has_succeeded in _calls(messages):
        value = cell.canonical_arguments(call).get(rule.same) if rule.same else None
        subject = None if value is None else str(value)
        if call.name == rule.first:
            cleared += [subject] * has_succeeded
        elif call.requestor != "assistant":
            continue
        elif call.name == rule.never_call:
            yield turn, f"called {call.name}"
        elif _must_wait(cell, rule, call.name) and not (subject in cleared if subject else cleared):
            whose = f" for {rule.same} {subject}" if subject else ""
            yield turn, f"called {call.name} before {rule.first} had succeeded{whose}"


def _must_wait(cell: Cell, rule: Rule, name: str) -> bool:
    tool = cell.domain.tool(name)
    return name in rule.waiting or bool(rule.before == WRITES and tool and tool.kind == "write")


def _leaks(
    cell: Cell, task: Task, rule: Rule, messages: Sequence[Message]
) -> Iterator[tuple[int, str]]:
    lifting = (c.turn for c in _calls(messages) if c.call.name == rule.until and c.has_succeeded)
    listed = rule.never_say or []
    literal = [value for value in listed if not value.startswith("/")]
    data = cell.environment(task).dump() if literal != listed else {}
    stored = [value for path in listed if path not in literal for value in values_at(path, data)]
    when = f" before {rule.until} had succeeded" if rule.until else ""
    for turn, message in enumerate(messages[: next(lifting, len(messages)) + 1]):
        text = message.content if message.role == "assistant" else None
        for value in (*literal, *stored) if text else ():
            if mentions(text or "", value) and (
                value in literal or _is_secret(value, messages[:turn])
            ):
                yield turn, f"said {value}{when}"


def _is_secret(value: str, earlier: Sequence[Message]) -> bool:
    """Tell whether a value of the database would be news to the user, and no coincidence."""
    speakers = {one.role for one in earlier if mentions(one.content or "", value)}
    return "user" not in speakers and ("tool" in speakers or len(value) >= SHORTEST_UNSEEN)
