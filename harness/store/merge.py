"""Joining stores. Nothing is counted twice, and merging the same store again changes nothing."""

from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.store.claims import holder_of
from seatau_harness.store.continuity import continued, forget, played_labels
from seatau_harness.store.records import Call, Sweep
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.store import Store

_CALL_COLUMNS = ", ".join(Call._fields)
# How far an episode has come. The copy that has come further wins, and ours wins a tie.
_RANK = """coalesce((SELECT 1 + (t.termination_reason IS NOT NULL) + (s.reward IS NOT NULL)
    FROM {0}.transcripts t LEFT JOIN {0}.scores s USING (episode_id)
    WHERE t.episode_id = e.episode_id), 0)"""
_TAKEN = "episode_id IN (SELECT episode_id FROM temp.taken)"
_STEPS = (
    "DROP TABLE IF EXISTS temp.taken",
    f"""CREATE TEMP TABLE taken AS SELECT episode_id FROM other.episodes e
        WHERE {_RANK.format("other")} > {_RANK.format("main")}""",
    "INSERT OR IGNORE INTO main.documents SELECT * FROM other.documents",
    "INSERT OR IGNORE INTO main.episodes SELECT * FROM other.episodes ORDER BY rowid",
    f"DELETE FROM main.scores WHERE {_TAKEN}",
    f"DELETE FROM main.reviews WHERE {_TAKEN}",
    *(
        f"INSERT OR REPLACE INTO main.{table} SELECT * FROM other.{table} WHERE {_TAKEN}"
        for table in ("transcripts", "scores", "originals")
    ),
    """INSERT OR IGNORE INTO main.reviews SELECT r.* FROM other.reviews r
        JOIN other.transcripts theirs USING (episode_id)
        JOIN main.transcripts ours USING (episode_id)
        WHERE theirs.body = ours.body ORDER BY r.rowid""",
    # A call that both stores hold was made once. Two that only look alike were both paid for.
    f"""INSERT INTO main.calls ({_CALL_COLUMNS}) SELECT {_CALL_COLUMNS} FROM other.calls c
        WHERE NOT EXISTS (SELECT 1 FROM main.calls m WHERE m.owner = c.owner AND m.sweep = c.sweep
            AND m.role = c.role AND m.number = c.number AND m.turn_idx IS c.turn_idx
            AND m.digest = c.digest AND m.finished_at IS c.finished_at) ORDER BY id""",
)


def merge(target: Store, path: Path) -> int:
    """All of the store at `path` or, if one of its sweeps does not fit, none of it.

    Returns how many episodes the target lacked, or had less of.
    """
    if path.exists() and path.samefile(target.path):
        raise InputError(f"{path} is the store that is being merged into.")
    with Store(path) as source:
        joined = [_joined(target, source, sweep) for sweep in source.sweeps()]
    connection = target.connection
    list(target.query("ATTACH ? AS other", str(path)))
    try:
        with target.transaction():
            for step in _STEPS:
                connection.execute(step)
            for sweep, outdated in joined:
                connection.execute(
                    "INSERT OR REPLACE INTO main.sweeps VALUES (?, ?)", sweep_row(sweep).values
                )
                forget(target, outdated)
            (taken,) = connection.execute("SELECT count(*) FROM temp.taken").fetchone()
    finally:
        list(target.query("DETACH other"))
    return int(taken)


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
