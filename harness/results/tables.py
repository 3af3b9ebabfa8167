"""A store as tidy Arrow tables, in batches, so that memory does not grow with the store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seatau_harness.common.errors import unknown
from seatau_harness.common.jsontext import Json, well_formed
from seatau_harness.results.columns import NUMBER, SCHEMAS, TIME
from seatau_harness.results.table_rows import ROWS
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

ROWS_A_BATCH = 4096
BYTES_A_BATCH = 4 << 20  # of text, as one reply of a reasoning model can be tens of kilobytes
_LONG = ("reply", "content", "tool_calls", "detail", "reasoning", "summary")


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
    with Store(Path(path).expanduser()) as store, snapshot(store):
        sweeps = store.sweeps(names)
        return {
            table: pa.Table.from_batches(batches(store, sweeps, table), SCHEMAS[table])
            for table in tables
        }


def batches(
    store: Store, sweeps: Iterable[Sweep], table: str, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Work that only other columns need is left out."""
    whole = SCHEMAS[table]
    schema = pa.schema([whole.field(name) for name in columns]) if columns else whole
    for sweep in sweeps:
        rows = ROWS[table](store, sweep, set(schema.names))
        while chunk := _next_batch(rows, [name for name in _LONG if name in whole.names]):
            values = {name: [row.get(name) for row in chunk] for name in schema.names}
            if "sweep" in values:
                values["sweep"] = [sweep.name] * len(chunk)
            arrays = map(_array, values.values(), schema.types)
            yield pa.record_batch(list(arrays), schema=schema)


@contextmanager
def snapshot(store: Store) -> Iterator[None]:
    """Make all reads see one moment of a running sweep, unless that would block its writer."""
    if store.query("PRAGMA journal_mode") != [("wal",)]:
        yield
        return
    store.connection.execute("BEGIN")
    with store.connection:
        yield


def _next_batch(rows: Iterator[Json], long_columns: list[str]) -> list[Json]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        for name in long_columns:
            size += len(row.get(name) or "")
        if len(chunk) == ROWS_A_BATCH or size >= BYTES_A_BATCH:
            break
    return chunk


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == TIME:
        microseconds = pc.round(pc.multiply(pa.array(values, NUMBER), 1e6))
        return microseconds.cast(pa.int64()).cast(TIME)
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array([_well_formed(value) for value in values], kind)


def _well_formed(value: Any) -> Any:
    return (
        list(map(well_formed, value)) if isinstance(value, list) else value and well_formed(value)
    )
