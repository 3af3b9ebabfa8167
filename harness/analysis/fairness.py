"""The audit's view of a sweep's runs: which tasks are unfair, and which need no work at all.

It holds only for the texts that were played, so a cell that the pack has changed is left alone.
"""

from collections.abc import Mapping, Set
from contextlib import suppress

from seatau_harness.analysis.gather import Episodes
from seatau_harness.common.errors import InputError
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.wording import counted
from seatau_harness.domains.domain import is_built_in
from seatau_harness.localization.cells.vocabulary import load_vocabulary
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.audit.run import flagged_tasks
from seatau_harness.metrics.audit.scoring import idle_passes
from seatau_harness.reports.kept import ReportFolder
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.scoring.stored import cell_of
from seatau_harness.store.values import Sweep, digest_of
from seatau_harness.studies.sweep_pack import pack_of

_WITHOUT = "no do-nothing floor, and no score without the tasks that the audit flags"


def audit_runs(
    sweep: Sweep,
    runs: Episodes,
    given: Pack | None,
    misfits: Set[str],
    folder: ReportFolder | None = None,
) -> list[str]:
    """Give each run its flagged tasks and idle passes. Returns what the reader should be told."""
    fitting = {run: some for run, some in runs.items() if some[0].plan.episode_id not in misfits}
    notes = _audit_runs(sweep, fitting, given, folder) if fitting else []
    if wrong := len(runs) - len(fitting):
        notes.append(
            f"In {counted(wrong, 'cell')} of the sweep {sweep.name}, the task ids do not fit the "
            "file's own checks. The rewards are the published ones, but no task's instructions are "
            "shown, there is no audit, and pairing by task may pair different tasks."
        )
    return notes


def _audit_runs(
    sweep: Sweep, runs: Episodes, given: Pack | None, folder: ReportFolder | None
) -> list[str]:
    pack = given
    if sweep.pack_location and not (given and given.fingerprint == sweep.pack_fingerprint):
        with suppress(InputError):
            own = pack_of(sweep)
            pack = own if own.fingerprint == sweep.pack_fingerprint else given or own
    if pack is None:
        gone = "is gone" if sweep.pack_location else "is not known"
        return [f"The pack of the sweep {sweep.name} {gone}, so there is {_WITHOUT}. Pass --data."]
    by_cell = grouped(runs, lambda run: run.cell)
    cells_runs = ({run: runs[run] for run in some} for some in by_cell.values())
    skipped = sum(not _audit_cell(sweep, pack, some, folder) for some in cells_runs)
    changed = sweep.pack_fingerprint not in (None, pack.fingerprint)
    if skipped:
        how = "has changed since" if changed else "does not hold the tasks that"
        cells = f"{skipped} of its {len(by_cell)} cells" if skipped < len(by_cell) else "its cells"
        return [f"The pack {how} the sweep {sweep.name} ran, so for {cells} there is {_WITHOUT}."]
    same = f"The pack has changed since the sweep {sweep.name} ran, but not in any of its cells."
    return [same] if changed else []


def _audit_cell(sweep: Sweep, pack: Pack, runs: Episodes, folder: ReportFolder | None) -> bool:
    """Give the runs of one cell its audit, and return whether it has one."""
    episodes = [episode for some in runs.values() for episode in some]
    first, digests = episodes[0], {one.task_id: one.task_digest for one in episodes}
    part = None
    # A plug-in's tools may change with no sign, so its audit is not kept.
    if folder and is_built_in(first.domain):
        rules = sweep.edition, sweep.protocol, sweep.retrieval, first.context_digest
        played = str(first.plan.cell), sweep.cells.get(str(first.plan.cell)), digests
        part = folder.part("audit", pack.fingerprint, sweep.pack_fingerprint, rules, played)
    audit = part.reuse() if part else None
    if not audit:
        if not (audit := _audit(pack, first, digests)):
            return False
        if part:
            part.keep(audit)
    for run in runs:
        run.flagged = {task: why for task, why in audit["flagged"].items() if task in run.rewards}
        run.idle_passes = run.rewards.keys() & audit["idle"]
        run.english_values = audit["english_values"]
    return True


def _audit(pack: Pack, episode: StoredEpisode, digests: Mapping[str, str]) -> Json | None:
    """Audit these tasks in the episode's cell. None if the pack has changed them."""
    sweep = episode.sweep
    try:
        cell = cell_of(episode, pack)
        tasks = [cell.task(task_id) for task_id in digests]
        if sweep.cells.get(str(cell.id), cell.digest) != cell.digest:
            return None
        if pack.fingerprint != sweep.pack_fingerprint and any(
            digest_of(task.model_dump(mode="json")) != digests[task.id] for task in tasks
        ):
            return None
        words = load_vocabulary(
            pack,
            cell.domain.folder,
            cell.language.code if {"tools", "db"} & cell.components else cell.source.code,
        )
        return {
            "flagged": flagged_tasks(cell, tasks),
            "idle": sorted(idle_passes(cell, tasks)),
            "english_values": {text: words.canonical(text) for text in words.reverse},
        }
    except InputError:
        return None
