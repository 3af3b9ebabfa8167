"""Columns of Python values as an Arrow batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from seatau_harness.common.jsontext import well_formed
from seatau_harness.results.tables.schemas import COUNT, FLAG, NUMBER, SCHEMAS, TIME

Columns = Mapping[str, Sequence[Any]]


def batch_of(table: str, sweep: str, columns: Columns) -> pa.RecordBatch:
    """Returns a batch of this table. The columns that are not given are null."""
    schema, length = SCHEMAS[table], len(columns["episode_id"])
    arrays = [
        _array(columns[field.name], field.type)
        if field.name in columns
        else pa.repeat(pa.scalar(sweep if field.name == "sweep" else None, field.type), length)
        for field in schema
    ]
    return pa.record_batch(arrays, schema=schema)


def transposed(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Sequence[Any]]:
    """Returns the columns of these rows, by name."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return dict(zip(names, columns, strict=True))


def _array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    if kind == TIME:
        return pc.round(pc.multiply(pa.array(values, NUMBER), 1e6)).cast(COUNT).cast(TIME)
    if values[0] is None and values.count(None) == len(values):
        return pa.nulls(len(values), kind)
    try:
        return pa.array(values, kind)
    except UnicodeEncodeError:
        return pa.array([_well_formed(value) for value in values], kind)
    except pa.ArrowInvalid:
        if kind != FLAG:
            raise
        return pa.array(values, COUNT).cast(FLAG)  # SQLite's flags are integers


def _well_formed(value: Any) -> Any:
    return (
        list(map(well_formed, value)) if isinstance(value, list) else value and well_formed(value)
    )
