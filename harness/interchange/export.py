"""From a store to files."""

from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path

from seatau_harness.common.process import collecting_rarely
from seatau_harness.common.wording import counted
from seatau_harness.interchange.chats import write_chats
from seatau_harness.interchange.table_files import write_tables
from seatau_harness.interchange.tau2_files import write_runs
from seatau_harness.results.selection import Selection
from seatau_harness.results.tables.batches import snapshot
from seatau_harness.store.store import Store


def export(
    store_path: Path,
    names: Sequence[str],
    form: str,
    folder: Path,
    only: Set[str] | None = None,
    data: Path | None = None,
) -> Iterator[str]:
    """Write the files, and yield a line about each. `only` holds the chosen episodes' ids."""
    opened = Store(store_path) if only is None else Selection(store_path, only)
    with opened as store, snapshot(store), collecting_rarely():
        sweeps = store.sweeps(names)
        if form == "chat":
            episodes = (one for sweep in sweeps for one in store.episodes(sweep.name))
            yield from write_chats(episodes, folder, data)
            return
        written: Iterable[tuple[Path, int]]
        if form == "tau2":
            written, noun = write_runs(store, sweeps, folder), "simulation"
        else:
            written, noun = write_tables(store, sweeps, form, folder), "row"
        for path, count in written:
            yield f"{path}: {counted(count, noun)}"
