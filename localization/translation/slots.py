"""Where the texts stand in each kind of file, original or translated. All else is never touched."""

import re
from collections.abc import Container, Iterator
from typing import Any, Literal, NamedTuple

from seatau_harness.localization.packs.task_file import task_id

Kind = Literal[
    "greeting", "label", "name", "policy", "task", "record", "tool", "description", "message"
]
TERMS: tuple[Kind, ...] = ("greeting", "label", "name")  # the glossary, which is translated first
Steps = tuple[str | int, ...]

_RECORD_KEYS: dict[str | int, Kind] = {
    "name": "name",
    "title": "name",
    "description": "record",
    "summary": "record",
    "notes": "record",
}
# A record is a person's if it has such a field, or stands in such a table.
_PERSONAL = re.compile(
    r"e?_?mail|phone|mobile|birth|^dob$|national_id|passport|citizen|^pin$|password"
)
_PEOPLE = re.compile(
    r"(?:^|_)(?:people|(?:user|customer|client|member|patient|student|passenger|guest|employee"
    r"|account|holder|owner|contact|payee|recipient)s?)$"
)
_TASK_PATHS = (
    *(f"description/{key}" for key in ("purpose", "notes", "relevant_policies")),
    "user_scenario/persona",
    "user_scenario/instructions",
    *(
        f"user_scenario/instructions/{key}"
        for key in ("reason_for_call", "known_info", "unknown_info", "task_instructions")
    ),
    "ticket",
    "evaluation_criteria/nl_assertions/*",
)


class Slot(NamedTuple):
    steps: Steps
    kind: Kind
    key: str  # the same in every language, in whatever order its file lists tasks and values
    task_id: str | None = None


def joined(steps: Steps) -> str:
    return "/".join(map(str, steps))


def at(tree: Any, steps: Steps) -> Any:
    for step in steps:
        tree = tree[step]
    return tree


def strings(tree: Any, steps: Steps = ()) -> Iterator[tuple[Steps, str]]:
    for step, child in _children(tree):
        if isinstance(child, str):
            yield (*steps, step), child
        elif isinstance(child, dict | list):
            yield from strings(child, (*steps, step))


def _children(tree: Any) -> Any:
    if isinstance(tree, dict):
        return tree.items()
    return enumerate(tree) if isinstance(tree, list) else ()


def _matching(tree: Any, path: str, steps: Steps = ()) -> Iterator[Steps]:
    """The strings at a path such as `models/*/description`."""
    first, _, rest = path.partition("/")
    for step, child in _children(tree):
        if first in ("*", step):
            if rest:
                yield from _matching(child, rest, (*steps, step))
            elif isinstance(child, str):
                yield (*steps, step)


def listed(kind: Kind, paths: str, tree: Any) -> Iterator[Slot]:
    for path in paths.split():
        yield from (Slot(steps, kind, joined(steps)) for steps in _matching(tree, path))


def in_sections(tree: Any) -> Iterator[Slot]:
    return listed("policy", "*", tree)


def in_docstrings(tree: Any) -> Iterator[Slot]:
    return listed("tool", "*", tree)


def in_replies(tree: Any) -> Iterator[Slot]:
    return listed("message", "*", tree)


def in_document(tree: Any) -> Iterator[Slot]:
    return listed("policy", "title content", tree)


def in_messages(tree: Any) -> Iterator[Slot]:
    return listed("message", "exact/*/localized templates/*/localized", tree)


def in_glossary(tree: Any) -> Iterator[Slot]:
    yield from listed("label", "labels/*", tree)
    yield from listed("name", "names/*", tree)


def in_schema(tree: Any) -> Iterator[Slot]:
    paths = "models/*/description models/*/fields/*/description value_sets/*/description"
    yield from listed("description", f"module_description {paths}", tree)
    for steps in _matching(tree, "value_sets/*/values/*/localized"):
        canonical = at(tree, steps[:-1]).get("canonical")
        yield Slot(steps, "label", f"{joined(steps[:3])}/{canonical}")


def in_records(tree: Any) -> Iterator[Slot]:
    """People's names, postal addresses and lines in capitals are data, and stay as they are."""
    for steps, text in strings(tree):
        kind = _RECORD_KEYS.get(steps[-1])
        if kind == "name" and is_of_person(tree, steps):
            continue
        if kind and not (kind == "record" and text.isascii() and text.isupper()):
            yield Slot(steps, kind, joined(steps))


def is_of_person(tree: Any, steps: Steps) -> bool:
    """Whether the string at this place is a field of a person's record."""
    record = at(tree, steps[:-1])
    keys = record if isinstance(record, dict) else ()
    # The record's own key, or its table's. Banking has `data` between a table and its rows.
    owners = [str(step) for step in steps[:-1] if step != "data"][-2:]
    return any(_PERSONAL.search(str(key)) for key in keys) or any(map(_PEOPLE.search, owners))


def in_tasks(tree: Any, answers: Container[str] = ()) -> Iterator[Slot]:
    """`answers` are the entries of `communicate_info` to translate, each as `TASK/POSITION`."""
    wrapper: Steps = ("tasks",) if isinstance(tree, dict) and "tasks" in tree else ()
    for position, task in _children(at(tree, wrapper)):
        if isinstance(task, dict):
            key = task_id(task.get("id"))
            for steps, kind in _in_task(task, answers):
                yield Slot((*wrapper, position, *steps), kind, f"{key}/{joined(steps)}", key)


def _in_task(task: dict[str, Any], answers: Container[str]) -> Iterator[tuple[Steps, Kind]]:
    for steps in _matching(task, "evaluation_criteria/communicate_info/*"):
        if f"{task_id(task.get('id'))}/{steps[-1]}" in answers:
            yield steps, "name"
    for path in _TASK_PATHS:
        yield from ((steps, "task") for steps in _matching(task, path))
    for steps in _matching(task, "initial_state/message_history/*/content"):
        if at(task, steps[:-1]).get("role") in ("user", "assistant"):
            yield steps, "task"
    state, place = task.get("initial_state"), ("initial_state", "initialization_data")
    for slot in in_records(state.get(place[1]) if isinstance(state, dict) else None):
        yield (*place, *slot.steps), slot.kind
