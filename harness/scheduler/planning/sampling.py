"""The tasks that a sweep plays in a cell: all of a split, the first few, or a fair sample."""

import random
from collections.abc import Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.settings.sweep import SweepSettings

Kind = tuple[tuple[str, ...], ...]  # from the broadest trait to the finest


def chosen_tasks(cell: Cell, settings: SweepSettings) -> list[Task]:
    """Return the tasks in the order of their file. A sample is drawn from the English ones."""
    split, domain = settings.task_split_name, cell.id.domain
    if settings.sample is None:
        return cell.tasks(split, settings.task_ids, settings.num_tasks)
    english = cell.pack.task_file(domain).select(
        cell.pack.task_ids(domain, split, settings.task_ids)
    )
    kinds = sorted((_kind(cell, task), task.id) for task in english)
    order = spread(kinds, random.Random(f"{settings.seed} {domain}"))
    return cell.tasks(split, order[: settings.sample])


def spread(tasks: Sequence[tuple[Kind, str]], draws: random.Random) -> list[str]:
    """Return the ids in a random order, any start of which has each kind in about its share."""
    if not tasks[0][0]:
        return draws.sample([task_id for _, task_id in tasks], len(tasks))
    placed = []
    for alike in grouped(tasks, lambda task: task[0][0]).values():
        order, offset = (
            spread([(kind[1:], task_id) for kind, task_id in alike], draws),
            draws.random(),
        )
        placed += [((at + offset) / len(order), task_id) for at, task_id in enumerate(order)]
    return [task_id for _, task_id in sorted(placed)]


def _kind(cell: Cell, task: Task) -> Kind:
    """Return what a task is checked for, the first change that it needs, and all its changes."""
    assertions = (task.evaluation_criteria and task.evaluation_criteria.env_assertions) or ()
    checks = sorted({assertion.func_name for assertion in assertions})
    tools = ((action.name, cell.domain.tool(action.name)) for action in task.actions)
    writes = [name for name, tool in tools if tool and tool.kind == "write"]
    return tuple(checks), tuple(writes[:1]), tuple(sorted(set(writes)))
