"""A task file. Only the tasks that are asked for are validated: telecom has 2,285 and runs 114."""

import marshal
from collections.abc import Iterable
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.domains.tasks import Criteria, Task
from seatau_harness.localization.packs.shapes import validate

MOST_NAMED = 5


class TaskFile:
    def __init__(self, name: str, parsed: Any) -> None:
        self.name = name
        entries = parsed.get("tasks") if isinstance(parsed, dict) else parsed
        if not isinstance(entries, list):
            raise InputError(f"{name} should hold a list of tasks.")
        self._entries: dict[str, bytes] = {}
        self._tasks: dict[str, Task] = {}
        self.has_rules = False
        for position, entry in enumerate(entries, 1):
            key = task_id(entry.get("id")) if isinstance(entry, dict) else None
            if key is None:
                raise InputError(f"{name}: task number {position} has no `id`.")
            if key in self._entries:
                raise InputError(f"{name}: two tasks have the id {key!r}.")
            criteria = entry.get("evaluation_criteria")
            self.has_rules |= isinstance(criteria, dict) and bool(criteria.get("rules"))
            self._entries[key] = marshal.dumps(entry | {"id": key})  # far smaller than objects

    @property
    def ids(self) -> list[str]:
        return list(self._entries)

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def __getitem__(self, key: str) -> Task:
        """Always the same object, so that what is worked out from a task can be shared."""
        if key not in self._tasks:
            fields, where = self.fields(key), f"{self.name}, task {key!r}"
            task = validate(Task, fields, where)
            _refuse_lost_criteria(task, fields, where)
            self._tasks[key] = task
        return self._tasks[key]

    def fields(self, key: str) -> Any:
        """Return a task as it was written."""
        return marshal.loads(self._entries[key])

    def select(self, ids: Iterable[str]) -> list[Task]:
        """Those tasks, in this file's order."""
        return [self[key] for key in self.in_order(ids)]

    def in_order(self, ids: Iterable[str]) -> list[str]:
        wanted = dict.fromkeys(ids)
        if missing := [key for key in wanted if key not in self._entries]:
            raise InputError(f"{self.name} lacks the {name_some('task', missing)}.")
        return [key for key in self.ids if key in wanted]


def _refuse_lost_criteria(task: Task, fields: Any, where: str) -> None:
    """Refuse criteria that would be ignored, since any agent would then pass."""
    names = Criteria.model_fields.keys()
    for key in fields.keys() - Task.model_fields.keys():
        holds_criteria = isinstance(fields[key], dict) and not names.isdisjoint(fields[key])
        if (key in names and fields[key]) or (holds_criteria and not task.evaluation_criteria):
            raise InputError(f"{where}: what {key!r} holds belongs under `evaluation_criteria`.")
    if task.evaluation_criteria and not task.evaluation_criteria.reward_basis:
        raise InputError(f"{where}: `reward_basis` is empty, so any agent would pass.")


def task_id(value: Any) -> str | None:
    """Ids are text, though people and spreadsheets write `7` or `7.0` for "7"."""
    if type(value) is int or (type(value) is float and value.is_integer()):
        return str(int(value))
    return value if isinstance(value, str) and value else None


def name_some(kind: str, names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    noun = f"{kind}s" if len(names) > 1 else kind
    return f"{noun} {', '.join(map(repr, names[:MOST_NAMED]))}{more}"
