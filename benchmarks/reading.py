"""CPU time and memory of export, resume, report and start, beside an earlier release.

    python benchmarks/reading.py --baseline OLD/bin/seatau-harness --data PACK

The baseline plays two stores of the paper's size, and each side then works on its own copies:

    played   one cell of 42,534 episodes, against the scripted server on 127.0.0.1
    matrix   the paper's cells and three contestants, with scripted models

Give --played or --matrix to use a store that the baseline has made before; it is only copied. Its
`benchmarks/report.py --keep DIR` makes a matrix with transcripts of a realistic length.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pyarrow.parquet as pq
from throughput import HARNESS, Bench, Load

from rig.measure import Measure, Server, measure, serving
from seatau_harness.metrics.simulated import DRIFTING

CONTESTANTS = ("first", "second", "third")  # as in the paper, the last is not run in l2_tools
WITHOUT_L2_TOOLS = ("--scenarios", "english", "l2_interaction", "l2_domain")
ONE_MORE_CELL = ("--scenarios", "l2_tools", "--domains", "retail", "--languages", "th")
UPGRADE = """
import sys
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
with Store(sys.argv[1], create=True) as store:  # which migrates the tables
    Results(store)  # which works out the facts
"""
GOLD = "scripted/gold"
LAUNCHES = 5
MOST_SIZE = 1.15


class Usage(NamedTuple):
    cpu: float  # seconds, of all its processes
    peak: float  # bytes

    @classmethod
    def of(cls, run: Measure) -> "Usage":
        return cls(run.cpu, max(run.memory))


@dataclass
class Release:
    """One side of the comparison, with a folder and a cache of its own."""

    command: list[str]
    folder: Path

    def run(self, *words: object, server: Server | None = None) -> Measure:
        cache = f"SEATAU_CACHE={self.folder / 'cache'}"
        return measure(["env", cache, *self.command, *map(str, words)], self.folder, server)

    def size_of(self, store: str) -> int:
        return sum(file.stat().st_size for file in self.folder.glob(f"{store}*"))


class Comparison:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.bench = options, Bench(options.data, folder, None)
        self.old = Release(
            ["env", "-u", "PYTHONPATH", *shlex.split(options.baseline)], folder / "baseline"
        )
        self.new = Release(HARNESS, folder / "current")
        self.missed: list[str] = []
        for side in self.old, self.new:
            side.folder.mkdir()

    def row(self, name: str, most: float | None, work: Callable[[Release], Usage]) -> None:
        """Measure both sides. With a limit on CPU time, memory may not grow either."""
        old, new = work(self.old), work(self.new)
        cpu = self.ratio(name, old.cpu, new.cpu, "s", most)
        peak = self.ratio(f"{name}: memory", old.peak / 1e6, new.peak / 1e6, "MB", most and 1)
        print(f"{name:<40}{cpu:<48}{peak}", flush=True)

    def command(self, name: str, most: float | None, *words: object) -> None:
        self.row(name, most, lambda side: Usage.of(side.run(*words)))

    def size(self, name: str, store: str) -> None:
        old, new = (side.size_of(store) / 1e6 for side in (self.old, self.new))
        print(f"{name:<40}{self.ratio(name, old, new, 'MB', MOST_SIZE)}", flush=True)

    def ratio(self, name: str, old: float, new: float, unit: str, most: float | None) -> str:
        if most and new > most * old:
            self.missed.append(name)
        limit = f" (at most {most:g})" if most else ""
        return f"{new:.2f} / {old:.2f} {unit} = {new / old:.3f}{limit}"

    def share(self, store: str, given: Path | None, play: Callable[[], object]) -> None:
        """Give each side a copy of the baseline's store, and bring ours up to date."""
        if given:
            shutil.copyfile(given, self.old.folder / store)
        else:
            play()
        shutil.copyfile(self.old.folder / store, self.new.folder / store)
        upgrade = Release([sys.executable, "-c", UPGRADE], self.new.folder).run(store)
        cpu, peak = Usage.of(upgrade)
        print(f"{f'Upgrade of {store}, once':<40}{cpu:.2f} s, {peak / 1e6:.0f} MB", flush=True)
        self.size(f"Size of {store}", store)

    def export(self, store: str) -> None:
        self.command(f"Export of {store}", 1 / 4, "export", "--store", store, "--out", "tables")
        for old in sorted((self.old.folder / "tables").glob("*.parquet")):
            new = self.new.folder / "tables" / old.name
            for name in pq.read_schema(old).names:
                if pq.read_table(old, columns=[name]) != pq.read_table(new, columns=[name]):
                    self.missed.append(f"the same {old.stem}.{name} from {store}")

    def sweep_words(self, episodes: int, url: str, store: str) -> Sequence[str]:
        self.bench.store = Path(store)
        return self.bench.command_line(Load(episodes), url)[len(HARNESS) :]


def start(both: Comparison) -> None:
    """The median of several launches, after one that fills the cache. Memory is the whole run's."""

    def launch(side: Release) -> Usage:
        (side.folder / "cell.db").unlink(missing_ok=True)
        with serving(both.options.data) as server:
            run = side.run(*both.sweep_words(114, server.url, "cell.db"), server=server)
        return Usage(run.start_up_cpu, max(run.memory))

    def launches(side: Release) -> Usage:
        _, *runs = (launch(side) for _ in range(1 + LAUNCHES))
        return Usage._make(map(median, zip(*runs, strict=True)))

    both.row("Start to the first request, one cell", 0.6, launches)
    both.size("Size of that cell's store", "cell.db")


def played(both: Comparison) -> None:
    with serving(both.options.data) as server:
        words = both.sweep_words(both.options.episodes, server.url, "played.db")
        both.share("played.db", both.options.played, lambda: both.old.run(*words))
        calls = server.stats()["answered"]
        both.command("First resume after the upgrade", None, *words)
        both.command("A resume with no work left", 1 / 5, *words)
        if server.stats()["answered"] != calls:
            sys.exit("The resume had work left: --played needs its own --data and --episodes.")
    both.export("played.db")


def matrix(both: Comparison) -> None:
    options = both.options
    sweep: list[object] = [
        "--name",
        "demo",
        "--store",
        "matrix.db",
        "--data",
        options.data,
        "--num-trials",
        3,
        "--no-report",
    ]
    sweep += ["--agent-llm", DRIFTING, "--user-llm", GOLD, "--judge-llm", GOLD]
    sweep += ["--num-tasks", options.tasks] if options.tasks else []

    def play() -> None:
        for label in CONTESTANTS:
            cells = WITHOUT_L2_TOOLS if label == CONTESTANTS[-1] else ()
            both.old.run("sweep", "demo", *sweep, "--label", label, *cells)

    both.share("matrix.db", options.matrix, play)
    both.export("matrix.db")
    report = "report", "--store", "matrix.db", "--out", "report"
    both.command("A first report", 1 / 2, *report)
    both.command("The same report again", 1 / 10, *report)
    for side in both.old, both.new:
        side.run("sweep", *sweep, "--label", CONTESTANTS[-1], *ONE_MORE_CELL)
    both.command("The report after one cell was added", 1 / 5, *report)


SUITES = {suite.__name__: suite for suite in (start, played, matrix)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--baseline", required=True, help="the command of an earlier release")
    parser.add_argument("--data", default="starter", help="a pack (default: the starter pack)")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--played", type=Path, help="the played store, if it has been made")
    parser.add_argument("--matrix", type=Path, help="the matrix store, if it has been made")
    parser.add_argument("--episodes", type=int, default=42_534, help="of the played store")
    parser.add_argument("--tasks", type=int, help="of each domain in the matrix (default: all)")
    options = parser.parse_args()
    if options.data != "starter":
        options.data = str(Path(options.data).resolve())
    with tempfile.TemporaryDirectory() as folder:
        both = Comparison(options, Path(folder))
        print(f"{'Current / baseline':<40}{'CPU time':<48}Peak memory", flush=True)
        for name in options.suites:
            SUITES[name](both)
    if both.missed:
        sys.exit(f"Missed: {'; '.join(both.missed)}.")


if __name__ == "__main__":
    main()
