"""The harness beside the floor, bare LiteLLM and a peer, against a scripted server on 127.0.0.1.

    python benchmarks/throughput.py                    CPU a call, on the starter pack
    python benchmarks/throughput.py all --data PACK    every suite (about 45 minutes)

A peer is a shell command that runs retail in English. In it, {url}, {agent} and {user} stand for
the server and the two models' names; any other name gets the judge.
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from rig.measure import Measure, measure, serving
from seatau_harness.localization.packs.pack import open_pack

CLIENT = [sys.executable, "-m", "rig.clients"]
HARNESS = [sys.executable, "-m", "seatau_harness"]
COLUMNS = (
    "calls", "CPU ms/call", "× first", "calls/s", "in flight", "lag p99 ms", "peak MB",
    "KB/episode", "first call s",
)  # fmt: skip
console = Console(width=130, highlight=False, markup=False)


@dataclass(frozen=True)
class Load:
    episodes: int = 1000
    concurrency: int = 200
    latency: float = 0.0
    domain: str = "retail"
    language: str = "en"
    rpm: int = 0  # the server's limit


class Bench:
    def __init__(self, data: str, folder: Path, peer: str | None) -> None:
        self.data, self.folder, self.peer = data, folder, peer
        self.store = folder / "bench.db"
        self._pack = open_pack(data)
        self._table, self._first = Table(), 0.0

    def settings(self, load: Load, url: str) -> dict[str, Any]:
        tasks = min(len(self._pack.task_ids(load.domain, "base")), load.episodes)
        # One episode more than the concurrency would be a second wave, as long as the first.
        while load.episodes == load.concurrency and load.episodes % tasks:
            tasks -= 1
        return {
            "data": self.data,
            "store": str(self.store),
            "scenarios": "english" if load.language == "en" else "l2_domain",
            "domains": load.domain,
            "languages": "th",
            "num_tasks": tasks,
            "num_trials": math.ceil(load.episodes / tasks),
            "agent_llm": f"openai/agent-{load.domain}-{load.language}",
            "user_llm": f"openai/user-{load.language}",
            "judge_llm": "openai/judge",
            "api_base": url,
            "max_concurrency": load.concurrency,
            "preflight": False,
            "report": False,
        }

    def command_line(self, load: Load, url: str) -> list[str]:
        flags = (
            [f"--no-{name}"] if value is False else [f"--{name.replace('_', '-')}", str(value)]
            for name, value in self.settings(load, url).items()
        )
        return [*HARNESS, "sweep", *(word for flag in flags for word in flag)]

    def sweep(self, load: Load, **more: Any) -> Measure:
        """Leaves the store, and a request of the mean size for the bare clients."""
        self.store.unlink(missing_ok=True)
        with serving(self.data, load.latency, load.rpm) as server:
            settings = self.settings(load, server.url) | more
            result = measure([*CLIENT, "sweep", json.dumps(settings)], self.folder, server)
            (self.folder / "body.json").write_bytes(server.get("sample"))
        episodes = settings["num_tasks"] * settings["num_trials"]
        result.stats["stored"] = self.store.stat().st_size / episodes
        return result

    def bare(self, client: str, load: Load, calls: int) -> Measure:
        with serving(self.data, load.latency) as server:
            arguments = [client, server.url, "body.json", str(calls), str(load.concurrency)]
            return measure([*CLIENT, *arguments], self.folder, server)

    def run_peer(self, command: str, domain: str = "retail") -> Measure:
        with serving(self.data) as server:
            for slot, value in {
                "url": server.url,
                "agent": f"agent-{domain}-en",
                "user": "user-en",
            }.items():
                command = command.replace(f"{{{slot}}}", value)
            return measure(["env", "-u", "PYTHONPATH", "sh", "-c", command], self.folder, server)

    @contextmanager
    def table(self, title: str) -> Iterator[None]:
        self._table = Table("", title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=0)
        for name in COLUMNS:
            self._table.add_column(name, justify="right")
        yield
        console.print(self._table)

    def row(self, name: str, run: Measure) -> None:
        self._first = self._first if self._table.rows else run.cpu_a_call
        stored = run.stats.get("stored")
        self._table.add_row(
            name,
            f"{run.calls:,}",
            f"{run.cpu_a_call * 1000:.3f}",
            f"{run.cpu_a_call / self._first:.2f}",
            f"{run.rate:,.1f}",
            f"{run.stats['peak_in_flight']:,}",
            "" if run.lag is None else f"{run.lag * 1000:.0f}",
            f"{max(run.memory) / 1e6:,.0f}",
            f"{stored / 1000:.1f}" if stored else "",
            f"{run.first_request:.2f}",
        )


def cpu(bench: Bench) -> None:
    """Side by side, in four kinds of cell."""
    for load in (Load(), Load(language="th"), Load(domain="airline"), Load(domain="telecom")):
        ours = bench.sweep(load)
        size = (bench.folder / "body.json").stat().st_size / 1000
        with bench.table(f"{load.domain}, {load.language}: requests of {size:.0f} KB"):
            bench.row("floor", bench.bare("floor", load, ours.calls))
            bench.row("direct transport", ours)
            if load == Load():
                bench.row("direct, 2 workers", bench.sweep(load, workers=2))
                bench.row(
                    "bare LiteLLM", bench.bare("litellm", replace(load, concurrency=100), 3000)
                )
                bench.row("LiteLLM transport", bench.sweep(Load(100, 100), transport="litellm"))
                if bench.peer:
                    bench.row("peer", bench.run_peer(bench.peer))


def wide(bench: Bench) -> None:
    """Many slow conversations at once."""
    for load in (Load(2000, 2000, latency=2), Load(10_000, 10_000, latency=10)):
        run = bench.sweep(load)
        with bench.table(f"{load.concurrency:,} conversations at {load.latency:g} s latency"):
            bench.row("direct transport", run)
        ideal = run.stats["peak_in_flight"] / load.latency
        console.print(
            f"{run.rate / ideal:.1%} of the ideal rate; {run.stats['abandoned']} timed out\n"
        )


def scale(bench: Bench) -> None:
    """The paper's size beside a tenth of it; then that store, resumed with more work."""
    large = Load(42_534)
    with bench.table("4,000 and 42,534 episodes"):
        bench.row("4,000", bench.sweep(Load(4000)))
        bench.row("42,534", bench.sweep(large))
    with serving(bench.data) as server:
        more = replace(large, episodes=large.episodes + 200)
        resumed = measure(bench.command_line(more, server.url), bench.folder, server)
    console.print(f"On a resume, the first request leaves after {resumed.first_request:.1f} s.\n")


def start(bench: Bench) -> None:
    """Medians of five launches of the command line."""
    for words in (["--help"], ["sweep", "--help"]):
        seconds = median(measure([*HARNESS, *words], bench.folder).seconds for _ in range(5))
        console.print(f"{' '.join(words)}: {seconds:.2f} s")
    for is_cached in (True, False):
        waits = []
        for attempt in range(5):
            bench.store.unlink(missing_ok=True)
            cache = bench.folder / f"cache-{is_cached or attempt}"
            with serving(bench.data) as server:
                command = [
                    "env",
                    f"SEATAU_CACHE={cache}",
                    *bench.command_line(Load(114), server.url),
                ]
                waits.append(measure(command, bench.folder, server).first_request or math.inf)
        pack = "a pack that was opened before" if is_cached else "a pack's first use"
        console.print(f"First request of a one-cell sweep, on {pack}: {median(waits):.2f} s")
    console.print()


def litellm(bench: Bench) -> None:
    """20,000 calls through LiteLLM, with and without us."""
    load = Load(660, 100)
    runs = {"LiteLLM transport": bench.sweep(load, transport="litellm")}
    runs = {"bare LiteLLM": bench.bare("litellm", load, 20_000)} | runs
    with bench.table("20,000 calls through LiteLLM"):
        for name, run in runs.items():
            bench.row(name, run)
    for name, run in runs.items():
        late = run.memory[-int((run.seconds - (run.first_request or 0)) * 4) :]
        marks = (late[len(late) * share // 100] / 1e6 for share in (25, 50, 75, 95))
        console.print(
            f"{name}, MB at 25, 50, 75 and 95% of the run: {', '.join(f'{m:.0f}' for m in marks)}"
        )
    console.print()


def limits(bench: Bench) -> None:
    """A server that lets in 600 requests in any minute."""
    load = Load(60, 64, latency=0.2, rpm=600)
    for told in (600, None):
        run = bench.sweep(load, rpm=told)
        refused = run.stats["refused"] / (run.stats["refused"] + run.calls)
        console.print(
            f"--rpm {told or 'not given'}: {run.calls:,} calls at {run.rate * 60:.0f} a minute, "
            f"{refused:.2%} of requests refused, every episode scored"
        )


SUITES = {suite.__name__: suite for suite in (cpu, wide, scale, start, litellm, limits)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    listed = "\n".join(f"{name}: {suite.__doc__}" for name, suite in SUITES.items())
    parser.add_argument("suites", nargs="*", default="cpu", choices=[*SUITES, "all"], help=listed)
    parser.add_argument("--data", default="starter", help="a pack (default: the starter pack)")
    parser.add_argument("--peer", help="a shell command to measure beside ours")
    options = parser.parse_args()
    chosen = [options.suites] if isinstance(options.suites, str) else options.suites
    data = options.data if options.data == "starter" else str(Path(options.data).resolve())
    with tempfile.TemporaryDirectory() as folder:
        for name in SUITES if "all" in chosen else chosen:
            SUITES[name](Bench(data, Path(folder), options.peer))


if __name__ == "__main__":
    main()
