"""The result tables as files. Each is streamed, and takes the old file's place only once whole."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from seatau_harness.common.atomic import replacing
from seatau_harness.common.text import inert
from seatau_harness.results.columns import SCHEMAS
from seatau_harness.results.tables import batches
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

Batches = Iterable[pa.RecordBatch]
ROW_GROUP_BYTES = 32 << 20


def write_tables(
    store: Store, sweeps: Sequence[Sweep], suffix: str, folder: Path
) -> Iterator[tuple[Path, int]]:
    """Yields each file when it is in place, with its number of rows."""
    for table, schema in SCHEMAS.items():
        path = folder / f"{table}.{suffix}"
        sizes: list[int] = []
        with replacing(path) as file:
            _WRITERS[suffix](file, schema, _counted(batches(store, sweeps, table), sizes))
        yield path, sum(sizes)


def _counted(stream: Batches, sizes: list[int]) -> Batches:
    for batch in stream:
        sizes.append(len(batch))
        yield batch


def _parquet(file: BinaryIO, schema: pa.Schema, stream: Batches) -> None:
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        group, size = [], 0
        for batch in stream:
            group.append(batch)
            if (size := size + batch.nbytes) >= ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))


def _jsonl(file: BinaryIO, schema: pa.Schema, stream: Batches) -> None:
    for batch in stream:
        for row in batch.to_pylist():
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def _csv(file: BinaryIO, schema: pa.Schema, stream: Batches) -> None:
    # Without the byte-order mark, Excel reads Thai and Chinese in the system's code page.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(schema.names)
    for batch in stream:
        columns = (map(_cell, column.to_pylist()) for column in batch.columns)
        writer.writerows(zip(*columns, strict=True))
    text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return inert(value)
    if isinstance(value, list):
        return orjson.dumps(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value


_WRITERS: dict[str, Callable[[BinaryIO, pa.Schema, Batches], None]] = {
    "parquet": _parquet,
    "csv": _csv,
    "jsonl": _jsonl,
}
