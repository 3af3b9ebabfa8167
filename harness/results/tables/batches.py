"""A store as tidy Arrow tables, in batches, so that memory does not grow with the store."""

from collections.abc import Collection, Iterator, Sequence
from os import PathLike
from pathlib import Path

import pyarrow as pa

from seatau_harness.common.errors import unknown
from seatau_harness.results.reader import Results
from seatau_harness.results.tables.arrays import Columns, batch_of
from seatau_harness.results.tables.calls import call_columns
from seatau_harness.results.tables.findings import check_columns, review_columns
from seatau_harness.results.tables.messages import message_columns
from seatau_harness.results.tables.pages import pages
from seatau_harness.results.tables.schemas import SCHEMAS
from seatau_harness.store.values import Sweep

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
    with Results(Path(path).expanduser(), names=names) as results, results.snapshot():
        for table, batch in batches(results, tables):
            found[table].append(batch)
    return {table: pa.Table.from_batches(parts, SCHEMAS[table]) for table, parts in found.items()}


def batches(results: Results, tables: Collection[str]) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Yields the batches of these tables in one pass, each with its table's name."""
    for sweep in results.sweeps():
        for table, columns in _columns(results, sweep, tables):
            if columns["episode_id"]:
                yield table, batch_of(table, sweep.name, columns)


def _columns(
    results: Results, sweep: Sweep, tables: Collection[str]
) -> Iterator[tuple[str, Columns]]:
    if "episodes" in tables:
        for columns in results.cursor(sweep, SCHEMAS["episodes"].names):
            yield "episodes", columns
    builders = {table: build for table, build in _FROM_PAGES.items() if table in tables}
    for page in pages(results, sweep) if builders else ():
        for table, build in builders.items():
            yield table, build(results.store, page)
    if "calls" in tables:
        for some in call_columns(results, sweep.name):
            yield "calls", some
