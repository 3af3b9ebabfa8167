"""Joining stores. Nothing is counted twice, and merging the same store again changes nothing."""

from pathlib import Path

from sqlmodel import insert

from seatau_harness.common.errors import InputError
from seatau_harness.store.claims import holder_of
from seatau_harness.store.continuity import continued, forget, played_labels
from seatau_harness.store.records import Sweep
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.schema import (
    Calls,
    Documents,
    Episodes,
    Originals,
    Reviews,
    Scores,
    Sweeps,
    Table,
    Transcripts,
)
from seatau_harness.store.store import Store

# How far an episode has come. The copy that has come further wins, and ours wins a tie.
_RANK = """coalesce((SELECT 1 + (t.termination_reason IS NOT NULL) + (s.reward IS NOT NULL)
    FROM {0}.transcripts t LEFT JOIN {0}.scores s USING (episode_id)
    WHERE t.episode_id = e.episode_id), 0)"""
_TAKEN = "episode_id IN (SELECT episode_id FROM temp.taken)"


def _copy(table: type[Table], where: str = "true", *, on_conflict: str = "IGNORE") -> str:
    """Columns go by name, so their order in either store does not matter."""
    name = table.__tablename__
    columns = ", ".join(f'"{column.name}"' for column in table.columns(without=("id",)))
    return f"""INSERT OR {on_conflict} INTO main.{name} ({columns})
        SELECT {columns} FROM other.{name} o WHERE {where} ORDER BY o.rowid"""


def _steps() -> list[str]:
    same_transcript = """EXISTS (SELECT 1 FROM other.transcripts a JOIN main.transcripts b
        USING (episode_id, body) WHERE a.episode_id = o.episode_id)"""
    # A call that both stores hold was made once. Two that only look alike were both paid for.
    new_call = """NOT EXISTS (SELECT 1 FROM main.calls m WHERE m.owner = o.owner
        AND m.sweep = o.sweep AND m.role = o.role AND m.number = o.number AND m.digest = o.digest
        AND m.turn_idx IS o.turn_idx AND m.finished_at IS o.finished_at)"""
    return [
        "DROP TABLE IF EXISTS temp.taken",
        f"""CREATE TEMP TABLE taken AS SELECT episode_id FROM other.episodes e
            WHERE {_RANK.format("other")} > {_RANK.format("main")}""",
        _copy(Documents),
        _copy(Episodes),
        f"DELETE FROM main.scores WHERE {_TAKEN}",
        f"DELETE FROM main.reviews WHERE {_TAKEN}",
        *(_copy(one, _TAKEN, on_conflict="REPLACE") for one in (Transcripts, Scores, Originals)),
        _copy(Reviews, same_transcript),
        _copy(Calls, new_call, on_conflict="ABORT"),
    ]


def merge(target: Store, path: Path) -> int:
    """All of the store at `path` or, if one of its sweeps does not fit, none of it.

    Returns how many episodes the target lacked, or had less of.
    """
    if path.exists() and path.samefile(target.path):
        raise InputError(f"{path} is the store that is being merged into.")
    with Store(path) as source:
        joined = [_joined(target, source, sweep) for sweep in source.sweeps()]
    target.query("ATTACH ? AS other", str(path))
    try:
        with target.transaction():
            for step in _steps():
                target.query(step)
            for sweep, outdated in joined:
                row = sweep_row(sweep)
                values = dict(zip(row.columns, row.values, strict=True))
                target.execute(insert(Sweeps).prefix_with("OR REPLACE"), values)
                forget(target, outdated)
            return len(target.query("SELECT episode_id FROM temp.taken"))
    finally:
        target.query("DETACH other")


def _joined(target: Store, source: Store, sweep: Sweep) -> tuple[Sweep, set[str]]:
    """Also the episodes to forget: a contestant may have changed before it first played."""
    if (holder := holder_of(target, sweep.name)) and holder.seems_alive():
        raise InputError(f"{sweep.name!r} is running in {target.path}, as {holder}.")
    sweep.settings |= {"shard": None, "only": []}
    if (stored := target.sweep(sweep.name)) is None:
        return sweep, set()
    if not source.is_judged(sweep.name):  # a judge that never spoke decides nothing
        sweep.judge = stored.judge
    ours, theirs = ([e.plan for e in store.episodes(sweep.name)] for store in (target, source))
    differing = {
        label
        for label, who in sweep.contestants.items()
        if stored.contestants.get(label, who) != who
    }
    ours_win = (differing & played_labels(target, sweep.name)) - played_labels(source, sweep.name)
    outdated = {e.episode_id for e in theirs if e.agent_label in ours_win}
    outdated |= {e.episode_id for e in ours if e.agent_label in differing - ours_win}
    sweep.contestants |= {label: stored.contestants[label] for label in ours_win}
    try:
        sweep = continued(target, sweep, theirs)
    except InputError as error:
        differences = str(error).rpartition("\n")[0]
        raise InputError(f"{source.path} cannot be merged. {differences}") from None
    sweep.contestants = stored.contestants | sweep.contestants
    return sweep, outdated
