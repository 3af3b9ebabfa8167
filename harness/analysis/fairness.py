"""The audit's view of a sweep's runs: which tasks are unfair, and which need no work at all.

It holds only for the texts that were played, so a cell that the pack has changed is left alone.
"""

from collections import defaultdict
from pathlib import Path

from seatau_harness.analysis.gather import Episodes
from seatau_harness.common.errors import InputError
from seatau_harness.datasets.locate import locate_pack
from seatau_harness.localization.cell import CellId, compile_cell
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.protocol import Repairs
from seatau_harness.metrics.audit import flagged_tasks, idle_passes
from seatau_harness.reports.results import Place
from seatau_harness.store.records import Sweep, digest_of
from seatau_harness.store.store import Store

_WITHOUT = "no do-nothing floor, and no score without the tasks that the audit flags"


def audit_runs(store: Store, sweep: Sweep, runs: Episodes, given: Pack | None) -> list[str]:
    """Give each run its flagged tasks and idle passes. Returns what the reader should be told."""
    pack = _pack_of(sweep, given)
    if pack is None:
        gone = "is gone" if sweep.pack_location else "is not known"
        return [f"The pack of the sweep {sweep.name} {gone}, so there is {_WITHOUT}. Pass --data."]
    by_place: dict[Place, Episodes] = defaultdict(dict)
    for run, episodes in runs.items():
        by_place[run.place][run] = episodes
    skipped = sum(not _audit_cell(store, sweep, pack, *cell) for cell in by_place.items())
    changed = sweep.pack_fingerprint not in (None, pack.fingerprint)
    if skipped:
        how = "has changed since" if changed else "does not hold the tasks that"
        cells = (
            f"{skipped} of its {len(by_place)} cells" if skipped < len(by_place) else "its cells"
        )
        return [f"The pack {how} the sweep {sweep.name} ran, so for {cells} there is {_WITHOUT}."]
    same = f"The pack has changed since the sweep {sweep.name} ran, but not in any of its cells."
    return [same] if changed else []


def _pack_of(sweep: Sweep, given: Pack | None) -> Pack | None:
    """The sweep's own pack if it can be found, else the nearest that there is."""
    if not sweep.pack_location or (given and given.fingerprint == sweep.pack_fingerprint):
        return given
    try:
        stored = locate_pack(Path(sweep.pack_location), fetch=False)
        return stored if stored.fingerprint == sweep.pack_fingerprint else given or stored
    except InputError:
        return given


def _audit_cell(store: Store, sweep: Sweep, pack: Pack, place: Place, runs: Episodes) -> bool:
    plans = [episode.plan for episodes in runs.values() for episode in episodes]
    key, digests = CellId(*place), {plan.task_id: plan.task_digest for plan in plans}
    components = store.context(plans[0].context_digest).components
    try:
        cell = compile_cell(pack, key, repairs=Repairs.of(sweep.protocol), components=components)
        tasks = [cell.task(task_id) for task_id in digests]
        if sweep.cells.get(str(key), cell.digest) != cell.digest:
            return False
        if pack.fingerprint != sweep.pack_fingerprint and any(
            digest_of(task.model_dump(mode="json")) != digests[task.id] for task in tasks
        ):
            return False
        flagged, idle = flagged_tasks(cell, tasks), idle_passes(cell, tasks)
    except InputError:
        return False
    for run in runs:
        run.flagged = {task: checks for task, checks in flagged.items() if task in run.rewards}
        run.idle_passes = idle & run.rewards.keys()
    return True
