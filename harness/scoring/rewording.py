"""Another program's tool replies, put in our tools' words so that its transcript can be replayed.

Where only a reply's wording differs, the state decides. A reply that states another fact is left as
it is, and the replay then says where it differs.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.reward import starting_environment

_FACT = re.compile(r"\b(?:ON|OFF|\w*\d[\w.]*)\b")  # a switch, a number or an id


def in_our_words(
    cell: Cell, task: Task, messages: Sequence[Message], *, compares_facts: bool = True
) -> list[Message]:
    """Without `compares_facts`, only a write's success must agree."""
    environment, reworded = starting_environment(cell, task, messages), list(messages)
    for turn in range(len(task.history), len(messages)):
        for place, call in enumerate(messages[turn].tool_calls, turn + 1):
            tool = cell.domain.tool(call.name)
            if not (tool and tool.kind == "write" and place < len(messages)):
                continue
            ours, theirs = environment.execute(call), messages[place]
            if theirs.role != "tool" or ours.error or theirs.error:
                continue
            if not (compares_facts and contradicts(ours.content or "", theirs.content or "")):
                reworded[place] = replace(theirs, content=ours.content)
    return reworded


def contradicts(ours: str, theirs: str) -> bool:
    """Whether two replies give different values for the same thing."""
    try:
        return _values_differ(json.loads(ours), json.loads(theirs))
    except (ValueError, RecursionError):
        return _prose_differs(ours, theirs)


def _values_differ(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return any(
            (_prose_differs if key == "message" else _values_differ)(ours[key], theirs[key])
            for key in ours.keys() & theirs.keys()
        )
    if isinstance(ours, list) and isinstance(theirs, list):
        return len(ours) != len(theirs) or any(map(_values_differ, ours, theirs))
    return ours != theirs and str(ours) != str(theirs)  # upstream writes loose numbers as text


def _prose_differs(ours: object, theirs: object) -> bool:
    """Two lines of the same form, or under the same label, must be the same."""
    lines = {_form(line): line for line in str(ours).splitlines()}
    return any(lines.get(_form(line), line) != line for line in str(theirs).splitlines())


def _form(line: str) -> str:
    label, colon, _ = line.partition(": ")
    return label if colon else _FACT.sub("{}", line)
