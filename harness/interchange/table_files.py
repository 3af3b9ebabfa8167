"""The result tables as files. They are streamed, and replace the old ones once all are whole."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from seatau_harness.common.atomic import replacing
from seatau_harness.common.process import collecting_rarely
from seatau_harness.common.text import inert
from seatau_harness.results.reader import Results
from seatau_harness.results.tables.batches import batches
from seatau_harness.results.tables.schemas import SCHEMAS

Write = Callable[[pa.RecordBatch], None]
ROW_GROUP_BYTES = 16 << 20


def write_tables(results: Results, suffix: str, folder: Path) -> list[tuple[Path, int]]:
    """Returns each file with its number of rows."""
    paths = {table: folder / f"{table}.{suffix}" for table in SCHEMAS}
    counts: Counter[str] = Counter()
    with collecting_rarely(), ExitStack() as files, ExitStack() as writers:
        opened = {table: files.enter_context(replacing(path)) for table, path in paths.items()}
        write = {
            table: writers.enter_context(_WRITERS[suffix](file, SCHEMAS[table]))
            for table, file in opened.items()
        }
        for table, batch in batches(results, SCHEMAS):
            write[table](batch)
            counts[table] += len(batch)
    return [(path, counts[table]) for table, path in paths.items()]


@contextmanager
def _parquet(file: BinaryIO, schema: pa.Schema) -> Iterator[Write]:
    group: list[pa.RecordBatch] = []
    size = 0

    def write(batch: pa.RecordBatch) -> None:
        nonlocal size
        group.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= ROW_GROUP_BYTES:
            writer.write_table(pa.Table.from_batches(group))
            group[:], size = [], 0

    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        yield write
        if group:
            writer.write_table(pa.Table.from_batches(group))


@contextmanager
def _jsonl(file: BinaryIO, schema: pa.Schema) -> Iterator[Write]:
    line = partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)
    yield lambda batch: file.writelines(map(line, batch.to_pylist()))


@contextmanager
def _csv(file: BinaryIO, schema: pa.Schema) -> Iterator[Write]:
    def write(batch: pa.RecordBatch) -> None:
        columns = (map(_cell, column.to_pylist()) for column in batch.columns)
        writer.writerows(zip(*columns, strict=True))

    # Without the byte-order mark, Excel reads Thai and Chinese in the system's code page.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(schema.names)
    yield write
    text.detach()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return inert(value)
    if isinstance(value, list):
        return orjson.dumps(value).decode()
    return value.isoformat() if isinstance(value, datetime) else value


_WRITERS: dict[str, Callable[[BinaryIO, pa.Schema], AbstractContextManager[Write]]] = {
    "parquet": _parquet,
    "csv": _csv,
    "jsonl": _jsonl,
}
