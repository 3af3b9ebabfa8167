"""What the source's scenario tells the user, the agent needs, and the translation has lost."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.cells.vocabulary import load_vocabulary, map_strings
from seatau_harness.localization.packs import layout
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.plays import play_actions
from seatau_harness.metrics.audit.texts import leaves
from seatau_harness.metrics.rewards.numbers import find_number

_IDENTIFIER = re.compile(
    r"""(?<![\w#@])(?:
        [\w.+-]{1,64}@\w[\w.-]*\w                     # an e-mail address
      | [A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+        # snake_case
      | \#?(?![0-9]+[A-Z]{1,3}\b)(?=[A-Z]*[0-9])(?=[0-9]*[A-Z])[A-Z0-9]{5,}  # a code, not 256GB
      | [0-9]{3}-[0-9]{3}-[0-9]{4}                    # a phone number
      | [0-9]{5,}
      | \{[a-z_]+\}                                   # a template's slot
    )(?!\w)""",
    re.VERBOSE | re.ASCII,
)


def lost_identifiers(english: str, translated: str, glossary: Collection[str]) -> list[str]:
    """The glossary's terms, such as `gift_card`, are meant to be translated."""
    return [
        name
        for name in dict.fromkeys(_IDENTIFIER.findall(english))
        if name not in translated and name not in glossary and not find_number(name, translated)
    ]


def lost_from_scenarios(cell: Cell, tasks: Sequence[Task]) -> Iterator[Finding]:
    code, folder = cell.language.code, cell.domain.folder
    if "tasks" not in cell.components or code == cell.source.code:
        return
    originals = cell.pack.task_file(cell.id.domain)
    glossary = load_vocabulary(cell.pack, folder, code).forward
    file = layout.domain_file(folder, layout.TASKS, code)
    for task in (task for task in tasks if task.id in originals):
        english = dict(leaves(originals[task.id].user_scenario.model_dump()))
        translated = "\n".join(text for _, text in leaves(task.user_scenario.model_dump()))
        for check, value, why in _lost(
            cell, task, "\n".join(english.values()), translated, glossary
        ):
            place = next((place for place, text in english.items() if value in text), "")
            yield Finding(
                check,
                "error",
                f"The scenario has lost {excerpt(value)}{why}.",
                (task.id,),
                file=file,
                address=f"{task.id}/user_scenario/{place}",
                source=english.get(place, ""),
            )


def _lost(
    cell: Cell, task: Task, english: str, translated: str, glossary: Collection[str]
) -> Iterator[tuple[str, str, str]]:
    identifiers = lost_identifiers(english, translated, glossary)
    yield from (("lost_identifier", name, "") for name in identifiers)
    gone = {
        text: action.name
        for action in reversed(task.actions)
        for _, text in leaves(action.arguments)
        if text not in translated and text not in glossary and text not in identifiers
        if text in english and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", english)
    }
    listed = _listings(cell, task) if gone else ""
    for text, name in gone.items():
        tool = cell.domain.tool(name)
        if _is_offered(text, listed) or _is_offered(text, _enums(cell, name)):
            continue
        if decides_reward(cell, task, text):
            yield "lost_value", text, ", and the task fails with any other spelling"
        elif tool and tool.kind == "read":
            yield "lost_identifier", text, f", which {name} needs in that spelling"


def _is_offered(value: str, json_text: str) -> bool:
    return any(json.dumps(value, ensure_ascii=escaped) in json_text for escaped in (True, False))


def _enums(cell: Cell, name: str) -> str:
    """Return the values that a tool's schema lets the agent choose from, as JSON."""
    schemas = [one for one in cell.agent_schemas if one["function"]["name"] == name]
    return json.dumps(
        [text for at, text in leaves(schemas) if {"enum", "const"} & {*at.split("/")}]
    )


def _listings(cell: Cell, task: Task) -> str:
    """The replies of the read tools that take no argument: what anyone can look up."""
    try:
        environment = cell.environment(task)
    except InputError:
        return ""
    calls = (
        ToolCall("", tool.name, {}, side)
        for side, toolkit in cell.domain.toolkits.items()
        for tool in toolkit.tools
        if tool.kind == "read" and not tool.parameters["properties"]
    )
    return "\n".join(environment.execute(call).content or "" for call in calls)


def decides_reward(cell: Cell, task: Task, value: str) -> bool:
    """Say whether the task fails if an expected argument is spelt in any other way."""

    def respelt(text: str) -> str:
        return f"{text}?" if text == value else text

    given = [map_strings(action.arguments, respelt) for action in task.actions]
    return bool(play_actions(cell, task, given).failure) and not play_actions(cell, task).failure
