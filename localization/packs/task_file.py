"""A task file. Only the tasks that are asked for are validated: telecom has 2,285 and runs 114."""

import marshal
from collections.abc import Iterable
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.packs.shapes import validate

MOST_NAMED = 5


class TaskFile:
    def __init__(self, name: str, parsed: Any) -> None:
        self.name = name
        entries = parsed.get("tasks") if isinstance(parsed, dict) else parsed
        if not isinstance(entries, list):
            raise InputError(f"{name} should hold a list of tasks.")
        self._entries: dict[str, Task | bytes] = {}
        for position, entry in enumerate(entries, 1):
            key = task_id(entry.get("id")) if isinstance(entry, dict) else None
            if key is None:
                raise InputError(f"{name}: task number {position} has no `id`.")
            if key in self._entries:
                raise InputError(f"{name}: two tasks have the id {key!r}.")
            self._entries[key] = marshal.dumps(entry | {"id": key})  # far smaller than objects

    @property
    def ids(self) -> list[str]:
        return list(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> Task:
        """Always the same object, so that what is worked out from a task can be shared."""
        entry = self._entries[key]
        if isinstance(entry, bytes):
            fields = marshal.loads(entry)
            entry = self._entries[key] = validate(Task, fields, f"{self.name}, task {key!r}")
        return entry

    def select(self, ids: Iterable[str]) -> list[Task]:
        """Those tasks, in this file's order."""
        wanted = dict.fromkeys(ids)
        if missing := [key for key in wanted if key not in self._entries]:
            raise InputError(f"{self.name} lacks the {name_some('task', missing)}.")
        return [self[key] for key in self.ids if key in wanted]


def task_id(value: Any) -> str | None:
    """Ids are text, though people and spreadsheets write `7` or `7.0` for "7"."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return value if isinstance(value, str) and value else None


def name_some(kind: str, names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    noun = f"{kind}s" if len(names) > 1 else kind
    return f"{noun} {', '.join(map(repr, names[:MOST_NAMED]))}{more}"
