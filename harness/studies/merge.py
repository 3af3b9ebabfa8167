"""Joining stores. Nothing is counted twice, and merging the same store again changes nothing.

The other store is read through views named `other_*`, so it is never written to, whatever its
format.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.store.claims import holder_of, refuse_running
from seatau_harness.store.connection import address
from seatau_harness.store.older import add_views
from seatau_harness.store.reservations import abandoned_call, settling_rows, unaccounted
from seatau_harness.store.rows import call_row, sweep_row
from seatau_harness.store.schema import TABLES, Call, Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep
from seatau_harness.studies import splits
from seatau_harness.studies.attempts import STAGE_TABLES, keeping_attempts
from seatau_harness.studies.continuity import (
    Changed,
    extend_sweep,
    forget,
    played_labels,
    user_changes,
)

# How far an episode has come.
_RANK = """coalesce((SELECT 1 + (t.termination_reason IS NOT NULL) + (s.reward IS NOT NULL)
    FROM {0}transcripts t LEFT JOIN {0}scores s USING (episode_id)
    WHERE t.episode_id = o.episode_id), 0)"""
_IS_SET_ASIDE = """EXISTS (SELECT 1 FROM {0}attempts a
    WHERE a.episode_id = o.episode_id AND a.identity = {1}.identity)"""
# The later attempt wins, then the copy that has come further, and ours wins a tie.
_CHOOSE = f"""CREATE TEMP TABLE taken AS SELECT o.episode_id, o.identity
    FROM other_episodes o LEFT JOIN main.episodes m USING (episode_id)
    WHERE ({_IS_SET_ASIDE.format("other_", "m")}, {_RANK.format("other_")})
        > ({_IS_SET_ASIDE.format("main.", "o")}, {_RANK.format("main.")})"""
_TAKEN = "episode_id IN (SELECT episode_id FROM temp.taken)"
_GAINED = f"SELECT 1 FROM main.episodes WHERE sweep = ? AND {_TAKEN} LIMIT 1"


class _Joined(NamedTuple):
    sweep: Sweep
    splits: splits.Splits
    outdated: set[str]  # episodes to forget: a contestant may have changed before it first played


def merge(target: Store, path: Path) -> int:
    """All of the store at `path` or, if one of its sweeps does not fit, none of it.

    Returns how many episodes the target lacked, or had less of.
    """
    if path.exists() and path.samefile(target.path):
        raise InputError(f"{path} is the store that is being merged into.")
    with Store(path) as source:
        joined = [_joined(target, source, sweep) for sweep in source.sweeps()]
        abandoned = list(_abandoned_calls(source))
    target.query("ATTACH ? AS other", address(path))
    try:
        add_views(target.connection, "other", "other_")
        _refuse_renamed(target, path)
        with target.transaction():
            for sweep, *_ in joined:  # first, or the other's calls would seem to account for it
                if (lost := unaccounted(target, sweep.name)) is not None:
                    target.insert(settling_rows(target, sweep.name, lost))
            _copy_rows(target)
            target.insert([call_row(call) for call in abandoned if not _holds(target, call)])
            for sweep, task_splits, outdated in joined:
                refuse_running(target, sweep.name)
                if target.sweep(sweep.name) and target.query(_GAINED, sweep.name):
                    sweep.compared = ""
                target.insert([sweep_row(sweep)])
                forget(target, outdated)
                splits.record(target, sweep.name, task_splits)
            return len(target.query("SELECT episode_id FROM temp.taken"))
    finally:
        target.query("DETACH other")


def _abandoned_calls(source: Store) -> Iterator[Call]:
    """Yield the calls that stand for what killed runs had reserved."""
    for sweep in source.sweeps():
        is_running = (holder := holder_of(source, sweep.name)) and holder.seems_alive()
        if not is_running and (lost := unaccounted(source, sweep.name)):
            yield abandoned_call(source, sweep.name, lost)


def _holds(target: Store, call: Call) -> bool:
    same = "SELECT 1 FROM main.calls WHERE owner = ? AND sweep = ? AND finished_at = ?"
    return bool(target.query(same, call.owner, call.sweep, call.finished_at))


def _copy_rows(target: Store) -> None:
    same_transcript = """EXISTS (SELECT 1 FROM other_transcripts a JOIN main.transcripts b
        USING (episode_id, body) WHERE a.episode_id = o.episode_id)"""
    # A call that both stores hold was made once. Two that only look alike were both paid for.
    new_call = """NOT EXISTS (SELECT 1 FROM main.calls m WHERE m.owner = o.owner
        AND m.sweep = o.sweep AND m.role = o.role AND m.number = o.number AND m.digest = o.digest
        AND m.turn_idx IS o.turn_idx AND m.finished_at IS o.finished_at)"""
    target.query("DROP TABLE IF EXISTS temp.taken")
    target.query(_CHOOSE)
    target.query("CREATE UNIQUE INDEX temp.taken_by_id ON taken (episode_id)")
    for name in "documents", "episodes", "attempts":
        target.query(_copy(name))
    _keep_rival_attempts(target)
    for table in STAGE_TABLES:
        target.query(f"DELETE FROM main.{table} WHERE {_TAKEN}")
        if table != "reviews":
            target.query(_copy(table, _TAKEN))
    target.query(_copy("reviews", same_transcript))
    target.query(_copy("calls", new_call, on_conflict="ABORT"))


def _keep_rival_attempts(target: Store) -> None:
    """Where both stores have redone an episode, the attempt that loses is set aside too."""
    has_begun = "EXISTS (SELECT 1 FROM {0}calls c WHERE c.owner = e.identity AND c.sweep = e.sweep)"
    is_rival = "e.identity != (SELECT identity FROM {0}episodes WHERE episode_id = e.episode_id)"
    for loser, winner, lost in ("main.", "other_", _TAKEN), ("other_", "main.", f"NOT {_TAKEN}"):
        where = f"{lost} AND {is_rival.format(winner)} AND {has_begun.format(loser)}"
        target.query(keeping_attempts(loser, where), time.time(), False, None)
    target.query(
        f"""UPDATE main.episodes SET identity = (SELECT identity FROM temp.taken
            WHERE taken.episode_id = episodes.episode_id) WHERE {_TAKEN}"""
    )
    target.query(
        """DELETE FROM main.attempts WHERE identity =
            (SELECT identity FROM main.episodes e WHERE e.episode_id = attempts.episode_id)"""
    )


def _copy(table: str, where: str = "true", *, on_conflict: str = "IGNORE") -> str:
    """Columns go by name, so their order in either store does not matter."""
    columns = ", ".join(name for name in TABLES[table].columns if name != "id")
    return f"""INSERT OR {on_conflict} INTO main.{table} ({columns})
        SELECT {columns} FROM other_{table} o WHERE {where} ORDER BY o.rowid"""


def _refuse_renamed(target: Store, path: Path) -> None:
    """Under two names, the same episodes and their cost would be counted twice."""
    paid = """SELECT sweep, owner, digest, finished_at FROM {0}calls
        WHERE NOT reused AND digest != x''"""
    found = target.query(
        f"""WITH ours AS MATERIALIZED ({paid.format("main.")})
        SELECT o.sweep, m.sweep, o.owner, m.owner
        FROM ({paid.format("other_")}) o JOIN ours m USING (finished_at, digest)
        WHERE (o.sweep, o.owner) != (m.sweep, m.owner) LIMIT 1"""
    )
    for theirs, ours, their_owner, our_owner in found:
        what = f"Its sweep {theirs!r} is called {ours!r}"
        if theirs == ours:
            labels = _label(target, "other_", their_owner), _label(target, "main.", our_owner)
            what = f"The contestant {labels[0]!r} of its sweep {ours!r} is called {labels[1]!r}"
        raise InputError(
            f"{path} cannot be merged. {what} in {target.path}. Give both the same name with "
            "`seatau-harness rename`, then merge again."
        )


def _label(target: Store, tables: str, owner: str) -> str:
    found = target.query(
        f"""SELECT agent_label FROM {tables}episodes WHERE identity = ?1
        OR episode_id IN (SELECT episode_id FROM {tables}attempts WHERE identity = ?1)""",
        owner,
    )
    return str(found[0][0]) if found else owner


def _joined(target: Store, source: Store, sweep: Sweep) -> _Joined:
    refuse_running(target, sweep.name)
    sweep.settings |= {"shard": None, "only": []}
    if (stored := target.sweep(sweep.name)) is None:
        return _Joined(sweep, {}, set())
    # A judge that never spoke decides nothing.
    sweep.judge = sweep.judge if source.is_judged(sweep.name) else stored.judge
    ours, theirs = (store.plans(sweep.name) for store in (target, source))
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
        for change in user_changes(stored.users, sweep.users):  # even of one that has not played
            raise InputError(f"Its sweep {sweep.name!r} has other {change}.")
        if sweep.is_imported:
            _refuse_rival_ids(ours, theirs)
        sweep = extend_sweep(target, sweep, theirs)
        task_splits = _both(splits.splits_of(ours), splits.splits_of(theirs))
    except Changed as error:
        lines = [error.differences, *error.advice[1:]]
        raise InputError(f"{source.path} cannot be merged. " + "\n".join(lines)) from None
    except InputError as error:
        raise InputError(f"{source.path} cannot be merged. {error}") from None
    sweep.contestants = stored.contestants | sweep.contestants
    sweep.users = stored.users | sweep.users
    return _Joined(sweep, task_splits, outdated)


def _refuse_rival_ids(ours: list[Planned], theirs: list[Planned]) -> None:
    """An imported episode's id depends on which user's file came first."""
    known = {(one.episode_id, (one.run, one.task_id, one.trial)) for one in [*ours, *theirs]}
    if any(len(set(side)) < len(known) for side in zip(*known, strict=True)):
        raise InputError(
            f"The two sweeps called {ours[0].sweep!r} did not begin with the same user. Give one "
            "another name with `seatau-harness rename`, or import its files into the other."
        )


def _both(ours: splits.Splits, theirs: splits.Splits) -> splits.Splits:
    """Either store may be the one that has grown."""
    with suppress(InputError):
        return splits.merge_splits(ours, theirs)
    return splits.merge_splits(theirs, ours)
