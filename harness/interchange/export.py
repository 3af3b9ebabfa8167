"""From a store to files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from seatau_harness.interchange.table_files import write_tables
from seatau_harness.store.store import Store
from seatau_harness.store.tables import snapshot


def export(store_path: Path, names: Sequence[str], form: str, folder: Path) -> Iterator[str]:
    """Write the files, and yield a line about each."""
    with Store(store_path) as store, snapshot(store):
        sweeps = store.sweeps(names)
        for path, rows in write_tables(store, sweeps, form, folder):
            yield f"{path}: {rows:,} rows"
