"""The table `facts`: one row for each episode, with all that is known of it beyond its plan.

A row notes the episode's stamp and the rules that it was made under, and is stale once either
differs. So no crash, merge or other release can leave a wrong fact behind, only a missing one.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, cast

from seatau_harness.common.files import cache_dir
from seatau_harness.common.jsontext import encode, well_formed
from seatau_harness.common.terminal import plain_console
from seatau_harness.results import facts
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.connection import StoreError, is_writable
from seatau_harness.store.migrations import VERSION
from seatau_harness.store.rows import PLAN_COLUMNS, Row
from seatau_harness.store.schema import Scores, Transcripts
from seatau_harness.store.store import STAGES, STATUS, Store
from seatau_harness.store.values import digest_of

EPISODES_A_PAGE = 500
PAGES_WORTH_A_BAR = 8
_STARTS = "(SELECT times FROM starts b WHERE b.episode_id = e.episode_id)"
_ATTEMPTS = "(SELECT {} FROM attempts a WHERE a.episode_id = e.episode_id)"


def _stage_columns() -> dict[str, str]:
    """Where both stages have a column, as they do for a fault, the later one's value wins."""
    columns: dict[str, str] = {}
    for alias, stage in ("t", Transcripts), ("s", Scores):
        for name in stage.columns:
            if name not in ("episode_id", "body", "warnings", "ticks"):
                value, earlier = f"{alias}.{name}", columns.get(name)
                columns[name] = f"coalesce({value}, {earlier})" if earlier else value
    return columns | {
        "early_stop": "coalesce(s.early_stop, 0)",
        "status": STATUS,
        "redone": _ATTEMPTS.format("count(*)"),
        "redone_by_outcome": _ATTEMPTS.format("coalesce(max(by_outcome), 0)"),
        "first_reward": _ATTEMPTS.format("max(reward) FILTER (WHERE number = 0)"),
        "started_over": f"coalesce({_STARTS} - 1, 0)",
    }


_STAGES = _stage_columns()
_INPUTS = {
    **_STAGES,
    **{name: f"e.{name}" for name in (*PLAN_COLUMNS, "stamp")},
    "noted_warnings": "t.warnings",
    "is_reviewed": "EXISTS (SELECT 1 FROM reviews r WHERE r.episode_id = e.episode_id)",
}
_Inputs = cast("Any", namedtuple("_Inputs", _INPUTS))
_READ = f"""SELECT {", ".join(_INPUTS.values())} FROM {STAGES}
    WHERE e.episode_id IN (SELECT value FROM json_each(?))"""

# Each column's type. A list is stored as JSON, and a flag as a number.
DERIVED = {name: kind for fact in facts.FACTS for name, kind in fact.columns.items()}
KINDS: dict[str, type] = {"early_stop": bool, "redone_by_outcome": bool} | DERIVED
# `damage` says why some of an episode's facts could not be worked out.
FACT_COLUMNS = (*_STAGES, *DERIVED, "damage")
_COLUMNS = ("episode_id", "stamp", "rules", *FACT_COLUMNS)


def rules_version() -> str:
    return digest_of([facts.RULES, _COLUMNS])[:8]


def fact_rows(store: Store, episode_ids: Sequence[str], table: str = "facts") -> list[Row]:
    """Work out the facts of some episodes."""
    rows, rules, sweep_of = [], rules_version(), cache(store.sweep)
    for inputs in map(_Inputs._make, store.query(_READ, encode(episode_ids).decode())):
        if sweep := sweep_of(inputs.sweep):
            found = _facts_of(StoredEpisode(store, sweep, inputs))
            values = inputs.episode_id, inputs.stamp, rules, *inputs[: len(_STAGES)], *found
            rows.append(Row(table, _COLUMNS, values))
    return rows


def fact_pages(store: Store, ids: Sequence[str], table: str = "facts") -> Iterator[list[Row]]:
    """Yield the facts of many episodes a page at a time, with a progress bar if it takes long."""
    starts = range(0, len(ids), EPISODES_A_PAGE)
    for start in _with_progress(starts, f"Indexing {len(ids):,} episodes, once"):
        yield fact_rows(store, ids[start : start + EPISODES_A_PAGE], table)


def _facts_of(episode: StoredEpisode) -> Iterator[Any]:
    damage = None
    for columns, rule in facts.FACTS:
        try:
            values = rule(episode)
        except (StoreError, ValueError) as error:
            if isinstance(error.__cause__, sqlite3.Error):  # the file has failed, not the episode
                raise
            where = f"The store {episode.store.path} is damaged: {episode.episode_id} ({error})."
            damage = damage or well_formed(str(error) if isinstance(error, StoreError) else where)
            values = (None,) * len(columns)
        for kind, value in zip(columns.values(), values, strict=True):
            if kind is list:
                yield encode(value).decode() if value else "[]"
            else:
                yield well_formed(value) if kind is str and value else value
    yield damage


def prepare(store: Store, schema: str = "main") -> None:
    """Make the table, or add the columns that it lacks."""
    if _missing(store, schema):
        # Only the store itself is locked for this. A cache that loses a race is done without.
        is_own = schema == "main" and not store.connection.in_transaction
        with store.transaction() if is_own else store.savepoint():
            columns = ", ".join(["episode_id TEXT PRIMARY KEY", *_COLUMNS[1:]])
            store.query(f"CREATE TABLE IF NOT EXISTS {schema}.facts ({columns})")
            for name in _missing(store, schema):
                store.query(f"ALTER TABLE {schema}.facts ADD COLUMN {name}")
                store.query(f"UPDATE {schema}.facts SET rules = NULL WHERE rules IS NOT NULL")


def _missing(store: Store, schema: str) -> list[str]:
    present = {row[1] for row in store.query(f"PRAGMA {schema}.table_info(facts)")}
    return [name for name in _COLUMNS if name not in present]


def stale(store: Store, table: str) -> list[str]:
    """Return the ids of the episodes whose facts are missing or out of date."""
    found = f"""SELECT episode_id FROM episodes e LEFT JOIN {table} f USING (episode_id)
        WHERE f.stamp IS NOT e.stamp OR f.rules IS NOT ?"""
    return [key for (key,) in store.query(found, rules_version())]


def refresh(store: Store) -> str:
    """Bring all facts up to date, and return the name of the table that holds them.

    That is the store's own. For an older or a read-only store it is in the user's cache, and for
    a locked or a full one in memory.
    """
    is_current = store.query("PRAGMA main.user_version") == [(VERSION,)]
    if is_current and not _missing(store, "main") and not stale(store, "main.facts"):
        return "main.facts"
    with suppress(OSError), store.impatient():
        return _filled(store, "main" if is_current and is_writable(store.path) else _cache(store))
    return in_memory(store, "main.facts")


def in_memory(store: Store, table: str) -> str:
    """Return a temporary copy of a table of facts, brought up to date."""
    if not _missing(store, table.removesuffix(".facts")):
        prepare(store, "temp")
        columns = ", ".join(_COLUMNS)
        store.query(f"INSERT OR IGNORE INTO temp.facts ({columns}) SELECT {columns} FROM {table}")
    return _filled(store, "temp")


def _cache(store: Store) -> str:
    if "cache" not in (name for _, name, _ in store.query("PRAGMA database_list")):
        folder = cache_dir() / "facts"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = folder / f"{digest_of(store.path.resolve().as_uri())}.db"
        store.query("ATTACH ? AS cache", file.resolve().as_uri())
    return "cache"


def _filled(store: Store, schema: str) -> str:
    """Each page is committed by itself, so an interrupted run keeps what it has done."""
    table = f"{schema}.facts"
    prepare(store, schema)
    for rows in fact_pages(store, stale(store, table), table):
        with store.savepoint():
            store.insert(rows)
    forget_removed(store, schema)
    return table


def forget_removed(store: Store, schema: str = "main") -> None:
    """Delete the facts of episodes that were deleted or renamed."""
    prepare(store, schema)
    is_gone = "episode_id NOT IN (SELECT episode_id FROM episodes)"
    store.query(f"DELETE FROM {schema}.facts WHERE {is_gone}")


def _with_progress(pages: range, title: str) -> Iterable[int]:
    if len(pages) < PAGES_WORTH_A_BAR:
        return pages
    from rich.progress import track

    return track(pages, title, console=plain_console(stderr=True))
