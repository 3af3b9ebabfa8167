"""From a store to files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from seatau_harness.common.process import collecting_rarely
from seatau_harness.common.wording import counted
from seatau_harness.results.reader import Results


def export(
    results: Results, form: str, folder: Path, data: Path | None = None, greeting: bool = True
) -> Iterator[str]:
    """Write the files, and yield a line about each. Only that format's code is loaded."""
    with collecting_rarely():
        if form == "chat":
            from seatau_harness.interchange.chats import write_chats

            episodes = (one for sweep in results.sweeps() for one in results.episodes(sweep))
            yield from write_chats(episodes, folder, data, greeting)
            return
        written: Iterable[tuple[Path, int]]
        if form == "tau2":
            from seatau_harness.interchange.tau2_files import write_runs

            written, noun = write_runs(results, folder), "simulation"
        else:
            from seatau_harness.interchange.table_files import write_tables

            written, noun = write_tables(results, form, folder), "row"
        for path, count in written:
            yield f"{path}: {counted(count, noun)}"
        if any(
            one.stopped
            for sweep in results.sweeps()
            if sweep.race
            for one in results.tallies(sweep)
        ):
            yield "A race stopped some contestants early, so their mean reward is no full score."
