"""Values that a model is told to pass, in its tools' schemas or descriptions, and cannot."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs import layout
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.plays import play_actions
from seatau_harness.metrics.audit.texts import leaves

_ID = re.compile(r"[0-9]{3}")


def rejected_in_descriptions(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Each argument in turn is given as its description spells it, to see what that costs."""
    failing: dict[tuple[str, str], dict[str, list[Any]]] = {}
    for task in tasks:
        for tool, parameter, values in _costly_arguments(cell, task):
            failing.setdefault((tool, parameter), {})[task.id] = values
    for (tool, parameter), by_task in failing.items():
        language = cell.tool_languages.get(tool, cell.language.code)
        file = layout.TOOLS if tool in cell.domain.agent_tools else layout.USER_TOOLS
        offered = sorted({excerpt(str(value)) for values in by_task.values() for value in values})
        listed = any(parameter in call for call in _enum_calls(_parameters(cell, tool)))
        yield Finding(
            "rejected_value",
            "warning" if listed else "error",
            f"The description of {tool} offers {', '.join(offered[:3])} for `{parameter}`, but "
            + ("only what its schema lists works." if listed else "only English works."),
            tuple(by_task),
            file=layout.domain_file(cell.domain.folder, file, language),
            address=tool,
            language=language,
        )


def _costly_arguments(cell: Cell, task: Task) -> Iterator[tuple[str, str, list[Any]]]:
    documented = [cell.documented_arguments(action) for action in task.actions]
    plain = [cell.localized_arguments(action) for action in task.actions]
    respelt: dict[tuple[str, str], dict[int, Any]] = {}
    for position, action in enumerate(task.actions):
        for parameter, value in documented[position].items():
            meant = plain[position][parameter]
            # An id is copied from a tool's reply, however the description's examples are spelt.
            if value != meant and not _ID.search(str(meant)):
                respelt.setdefault((action.name, parameter), {})[position] = value
    for (tool, parameter), values in respelt.items():
        given = [a | {parameter: values[i]} if i in values else a for i, a in enumerate(plain)]
        before, after = play_actions(cell, task, plain), play_actions(cell, task, given)
        if (after.failure and not before.failure) or after.refused - before.refused:
            yield tool, parameter, list(values.values())


def rejected_in_schemas(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    """Every enum value that a schema shows has to come back as the English one."""
    for shown in (*cell.agent_schemas, *cell.user_schemas):
        name = shown["function"]["name"]
        pairs = zip(
            _enum_calls(_parameters(cell, name)),
            _enum_calls(shown["function"]["parameters"]),
            strict=True,
        )
        for english, offered in pairs:
            call = ToolCall("", name, offered)
            if english == offered or cell.canonical_arguments(call) == english:
                continue
            ((place, meant),), ((_, value),) = leaves(english), leaves(offered)
            finding = Finding(
                "rejected_value",
                "warning",
                f"The schema of {name} offers {excerpt(value)} for `{place}`, but it is not "
                f"mapped back to {excerpt(meant)}.",
                source=meant,
            )
            needing = tuple(task.id for task in tasks if _passes(task, name, meant))
            yield replace(finding, severity="error", task_ids=needing) if needing else finding


def _parameters(cell: Cell, name: str) -> Json:
    return (cell.domain.agent_tools | cell.domain.user_tools)[name].parameters


def _enum_calls(parameters: Json) -> Iterator[Any]:
    """For each enum value anywhere in a schema, the smallest arguments that hold it."""

    def values(schema: Json, seen: tuple[str, ...]) -> Iterator[Any]:
        if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in seen:
            yield from values(parameters["$defs"][name], (*seen, name))
        yield from (value for value in schema.get("enum", ()) if isinstance(value, str))
        for branch in schema.get("anyOf", ()):
            yield from values(branch, seen)
        if "items" in schema:
            yield from ([value] for value in values(schema["items"], seen))
        for key, member in schema.get("properties", {}).items():
            yield from ({key: value} for value in values(member, seen))

    return values(parameters, ())


def _passes(task: Task, tool: str, value: str) -> bool:
    calls = (action.arguments for action in task.actions if action.name == tool)
    return any(text == value for arguments in calls for _, text in leaves(arguments))
