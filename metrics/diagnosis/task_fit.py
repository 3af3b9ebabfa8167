"""Whether a result file's task ids name the tasks that its own published checks are of.

Some published files number their simulations by position. Their rewards are right, but the task of
that id is not the conversation's, and scoring against it gives nonsense.
"""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task

MOST_EXAMPLES = 3
_Expected = tuple[tuple[str, ...], tuple[str, ...]]  # the actions, and the facts to communicate


class Misfit(NamedTuple):
    task_id: str  # as the file says
    checked: list[str]  # the file's tasks that the checks are of

    def __str__(self) -> str:
        other = f"task {self.checked[0]}" if len(self.checked) == 1 else "another task"
        return f"one says task {self.task_id} and checks {other}"


def find_misfits(tasks: Iterable[Task], published: Iterable[tuple[Task, Json]]) -> list[Misfit]:
    """`published` has each simulation's task, by its id, and its `reward_info`."""
    alike = grouped(tasks, _expected)
    return [
        Misfit(task.id, [other.id for other in alike.get(checked, ())])
        for task, info in published
        if info.get("db_check") and "action_checks" in info  # else no check was made
        if (checked := _checked(info)) != _expected(task)
    ]


def are_ids_wrong(misfits: Sequence[Misfit]) -> bool:
    """Checks that are of no task in the file show only that a task was edited."""
    return any(misfit.checked for misfit in misfits)


def described(misfits: Sequence[Misfit], total: int) -> str:
    telling = sorted(misfits, key=lambda misfit: len(misfit.checked) != 1)
    return (
        f"the task ids of {len(misfits):,} of {total:,} episodes do not fit the file's own checks: "
        f"{'; '.join(map(str, telling[:MOST_EXAMPLES]))}."
    )


def _checked(reward_info: Json) -> _Expected:
    actions = [check["action"] for check in reward_info.get("action_checks") or ()]
    facts = [check["info"] for check in reward_info.get("communicate_checks") or ()]
    return tuple(_spelt(action["name"], action["arguments"]) for action in actions), tuple(facts)


def _expected(task: Task) -> _Expected:
    facts = (task.evaluation_criteria and task.evaluation_criteria.communicate_info) or []
    return tuple(_spelt(action.name, action.arguments) for action in task.actions), tuple(facts)


def _spelt(name: str, arguments: Json) -> str:
    return json.dumps([name, arguments], sort_keys=True)
