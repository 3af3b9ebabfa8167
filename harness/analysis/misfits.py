"""The imported runs whose task ids do not fit their own published checks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.diagnosis.task_fit import Misfit, are_ids_wrong, find_misfits
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep


class MisfitRun(NamedTuple):
    episodes: list[StoredEpisode]  # all of the run's
    misfits: list[Misfit]


def misfit_runs(store: Store, sweep: Sweep) -> Iterator[MisfitRun]:
    if sweep.origin != "tau2":
        return
    for episodes in grouped(Results(store).episodes(sweep), lambda one: one.plan.run).values():
        tasks = {one.plan.task_id: one.task for one in episodes}
        published = ((one.task, one.original.get("reward_info") or {}) for one in episodes)
        if misfits := find_misfits(tasks.values(), published):
            yield MisfitRun(episodes, misfits)


def with_wrong_tasks(runs: Iterable[MisfitRun]) -> set[str]:
    """The ids of the episodes whose stored task is probably not the conversation's.

    That is every episode of such a run, since two tasks may well have the same checks.
    """
    wrong = (run for run in runs if are_ids_wrong(run.misfits))
    return {episode.plan.episode_id for run in wrong for episode in run.episodes}
