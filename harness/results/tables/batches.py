"""A store as tidy Arrow tables, in batches, so that memory does not grow with the store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import pyarrow as pa

from seatau_harness.common.errors import unknown
from seatau_harness.results.selection import Selection
from seatau_harness.results.tables.arrays import Columns, batch_of
from seatau_harness.results.tables.calls import call_columns
from seatau_harness.results.tables.findings import check_columns, review_columns
from seatau_harness.results.tables.messages import message_columns
from seatau_harness.results.tables.pages import pages
from seatau_harness.results.tables.schemas import SCHEMAS
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

_FROM_PAGES = {"messages": message_columns, "checks": check_columns, "reviews": review_columns}


def read_tables(
    path: str | PathLike[str], names: Sequence[str] = (), tables: Sequence[str] = tuple(SCHEMAS)
) -> dict[str, pa.Table]:
    """The `episodes`, `messages`, `calls`, `checks` and `reviews` of a store, as Arrow tables.

    `names` picks sweeps (default: all) and `tables` picks tables. All of them are held in memory.
    """
    names, tables = ([given] if isinstance(given, str) else given for given in (names, tables))
    for table in tables:
        if table not in SCHEMAS:
            raise unknown("table", table, SCHEMAS)
    found: dict[str, list[pa.RecordBatch]] = {table: [] for table in tables}
    with Store(Path(path).expanduser()) as store, snapshot(store):
        for table, batch in batches(store, store.sweeps(names), tables):
            found[table].append(batch)
    return {table: pa.Table.from_batches(parts, SCHEMAS[table]) for table, parts in found.items()}


def batches(
    store: Store, sweeps: Iterable[Sweep], tables: Collection[str]
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Yields the batches of these tables in one pass, each with its table's name."""
    for sweep in sweeps:
        for table, columns in _columns(store, sweep, tables):
            if columns["episode_id"]:
                yield table, batch_of(table, sweep.name, columns)


def _columns(store: Store, sweep: Sweep, tables: Collection[str]) -> Iterator[tuple[str, Columns]]:
    episode_ids = {one.plan.identity: one.plan.episode_id for one in store.episodes(sweep.name)}
    if "episodes" in tables:
        rows = [one.columns._asdict() for one in store.episodes(sweep.name)]
        names = SCHEMAS["episodes"].names[1:]
        yield "episodes", {name: [row.get(name) for row in rows] for name in names}
    builders = {table: build for table, build in _FROM_PAGES.items() if table in tables}
    for page in pages(store, list(episode_ids.values())) if builders else ():
        for table, build in builders.items():
            yield table, build(store, page)
    if "calls" in tables:
        is_narrowed = isinstance(store, Selection)
        for columns in call_columns(store, sweep.name, episode_ids, only_theirs=is_narrowed):
            yield "calls", columns


@contextmanager
def snapshot(store: Store) -> Iterator[None]:
    """Make all reads see one moment of a running sweep, unless that would block its writer."""
    if store.query("PRAGMA journal_mode") != [("wal",)]:
        yield
        return
    store.connection.execute("BEGIN")
    with store.connection:
        yield
