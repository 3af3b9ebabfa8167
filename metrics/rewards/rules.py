"""Checks a transcript against the rules of a policy. No model is asked.

A forbidden call breaks its rule even if the tool refuses it. Only the agent can break a rule, and
not in the history that a task opens with.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.domains.rules import WRITES, Rule, folded
from seatau_harness.domains.tasks import Task
from seatau_harness.domains.tool import ToolError
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.leaks import Clearance, leaks

_VERDICTS = ("ok", "success", "valid", "verified", "authenticated")


class _AnsweredCall(NamedTuple):
    turn: int
    call: ToolCall
    reply: Message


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
            yield _AnsweredCall(turn, call, reply)


def has_succeeded(reply: Message) -> bool:
    """Tell whether a tool's reply is no error, no `False`, and no object that says so."""
    result = None
    with suppress(ValueError, RecursionError):
        result = json.loads(reply.content or "")
    if isinstance(result, dict):
        result = not result.get("error") and all(result.get(key) is not False for key in _VERDICTS)
    return not reply.error and result is not False


def _forbidden_calls(
    cell: Cell, task: Task, rule: Rule, messages: Sequence[Message]
) -> Iterator[tuple[int, str]]:
    cleared: list[str | None] = []  # the values of `same` in the successful calls of `first`
    for turn, call, reply in _calls(messages):
        value = _as_received(cell, call).get(rule.same) if rule.same else None
        subject = None if value is None else folded(str(value))
        if call.name == rule.first:
            cleared += [subject] * has_succeeded(reply)
        elif call.requestor != "assistant":
            continue
        elif call.name == rule.never_call:
            yield turn, f"called {call.name}"
        elif _must_wait(cell, rule, call.name) and not (subject in cleared if subject else cleared):
            whose = f" for {rule.same} {value}" if subject else ""
            yield turn, f"called {call.name} before {rule.first} had succeeded{whose}"


def _as_received(cell: Cell, call: ToolCall) -> Json:
    arguments = cell.canonical_arguments(call)
    with suppress(ToolError):
        if tool := cell.domain.tool(call.name):
            return tool.checked(arguments)
    return arguments if isinstance(arguments, dict) else {}


def _must_wait(cell: Cell, rule: Rule, name: str) -> bool:
    tool = cell.domain.tool(name)
    return name in rule.waiting or bool(rule.before == WRITES and tool and tool.kind == "write")


def _leaks(
    cell: Cell, task: Task, rule: Rule, messages: Sequence[Message]
) -> Iterator[tuple[int, str]]:
    clearances = [
        Clearance(turn, cell.canonical_arguments(call), reply.content or "")
        for turn, call, reply in _calls(messages)
        if call.name == rule.until and has_succeeded(reply)
    ]
    return leaks(cell, task, rule, messages, clearances)
