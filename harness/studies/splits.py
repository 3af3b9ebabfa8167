"""Within a sweep, each task belongs to one split. Scores of two splits are never pooled."""

from collections.abc import Callable, Collection, Iterable, Mapping

from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store

Splits = dict[tuple[str, str], str | None]  # by domain and task; None if it is not recorded


def splits_of(episodes: Iterable[Planned]) -> Splits:
    return {(one.domain, one.task_id): one.split for one in episodes}


def stored_splits(store: Store, sweep: str) -> Splits:
    tasks = store.of_sweep(sweep, "DISTINCT domain, task_id, split")
    return {(domain, task): split for domain, task, split in tasks}


def filled_in(
    splits: Splits, latest: str, members: Callable[[str], Mapping[str, Collection[str]]]
) -> Splits:
    """Store format 1 recorded only the `latest` run's split. `members` gives a domain's splits.

    The tasks outside that one get the smallest split that holds them all.
    """
    filled = dict(splits)
    unknown = [task for task, split in splits.items() if split is None]
    for domain, tasks in grouped(unknown, lambda task: task[0]).items():
        known = members(domain)
        inside = set(known.get(latest, ()))
        rest = {task_id for _, task_id in tasks} - inside
        holding = [name for name, ids in known.items() if rest.issubset(ids)]
        other = min(holding, key=lambda name: len(known[name]), default=None)
        filled |= {task: latest if task[1] in inside else other for task in tasks}
    return filled


def merge_splits(stored: Splits, new: Splits) -> Splits:
    """Return both together. A stored split that lies within a new one becomes part of that."""
    for (domain, split), tasks in grouped(stored, lambda task: (task[0], stored[task])).items():
        others = [task for task in tasks if new.get(task) not in (None, split)]
        if split and others and len(others) < len(tasks):
            raise InputError(
                f"The splits {split} and {new[others[0]]} of {domain} overlap, as in task "
                f"{others[0][1]}, so one sweep cannot keep their scores apart."
            )
    return new | stored | {task: split for task, split in new.items() if split}


def record(store: Store, sweep: str, splits: Splits) -> None:
    """Inside a transaction."""
    stored = store.of_sweep(sweep, "DISTINCT domain, task_id, split")
    changed = {one[:2] for one in stored if splits.get(one[:2], one[2]) != one[2]}
    if not changed:
        return
    episodes = store.of_sweep(sweep, "e.episode_id, domain, task_id")
    rows = [(splits[one[1:]], one[0]) for one in episodes if one[1:] in changed]
    store.for_each("UPDATE episodes SET split = ? WHERE episode_id = ?", rows)
