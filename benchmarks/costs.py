"""What a sweep is billed, against scripted servers on 127.0.0.1 with simulated caches and prices.

    python benchmarks/costs.py all --data PACK

The sweep is 480 episodes of retail in English, Thai and Vietnamese, 128 at a time.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from rig.measure import ENVIRONMENT, measure, running
from seatau_harness.localization.packs.pack import open_pack
from seatau_harness.metrics.stats import power, statistics
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent

SWEEP = [sys.executable, "-m", "seatau_harness", "sweep"]
CALLS_AN_EPISODE = 30
LATENCY, SLOW = 0.05, 0.5  # seconds a call
STUDIES = 2000


class Bench:
    def __init__(self, data: str, folder: Path) -> None:
        self.data, self.folder, self.store = data, folder, folder / "bench.db"
        self._tasks = min(40, len(open_pack(data).task_ids("retail", "base")))

    def command(self, url: str, episodes: int = 480, **more: Any) -> list[str]:
        settings = {
            "data": self.data,
            "store": str(self.store),
            "scenarios": ["english", "l2_domain"],
            "domains": "retail",
            "languages": ["th", "vi"],
            "num_tasks": self._tasks,
            "num_trials": math.ceil(episodes / 3 / self._tasks),
            "agent_llm": "openrouter/agent-retail-en",
            "user_llm": "openai/user-en",
            "judge_llm": "openai/judge",
            "api_base": url,
            "max_concurrency": 128,
            "report": False,
            "preflight": False,  # the mock user speaks only English
        }
        lines = (f"{name} = {json.dumps(value)}\n" for name, value in (settings | more).items())
        (self.folder / "bench.toml").write_text("name = 'bench'\n" + "".join(lines))
        return [*SWEEP, str(self.folder / "bench.toml")]

    def sweep(self, url: str, *flags: str, **settings: Any) -> int:
        """Returns its peak memory."""
        self.store.unlink(missing_ok=True)
        return max(measure([*self.command(url, **settings), *flags], self.folder).memory)

    def results(self) -> dict[str, Any]:
        with Store(self.store) as store:
            return {
                e.identity: (e.status, e.reward, e.messages)
                for e in Results(store).episodes("bench")
            }

    def spent(self) -> Spent:
        with Store(self.store) as store:
            return Spent.sum(store.spending("bench").values())


def claude(bench: Bench) -> None:
    """Claude's prompt bill, without and with cache marks."""
    for name, is_on in (("--no-prompt-cache", False), ("by default", True)):
        with running("rig.caching", data=bench.data, latency=LATENCY) as server:
            agent = "openrouter/agent-retail-en-claude"
            bench.sweep(server.url, agent_llm=agent, prompt_cache=is_on)
            stats = server.stats()
        print(f"Claude, {name}: {stats['billed'] / stats['least']:.3f} times the least possible")


def replicas(bench: Bench) -> None:
    """Prompt tokens computed on four replicas that keep 300,000 each; then one is killed."""
    cluster = {"data": bench.data, "latency": LATENCY, "replicas": 4, "capacity": 300_000}
    runs = {
        "behind a load balancer": (1, 0),
        "given as replicas": (1, 0),
        "with 2 workers": (2, 0),
        "one killed halfway": (1, 480 * CALLS_AN_EPISODE // 2),
    }
    first = None
    for name, (workers, kill_at) in runs.items():
        with running("rig.caching", **cluster, kill_at=kill_at) as server:
            urls = server.urls[1:] if first else server.url
            agent = "hosted_vllm/agent-retail-en"
            bench.sweep(server.url, agent_llm=agent, agent_api_base=urls, workers=workers)
            stats = server.stats()
        results = bench.results()
        first = first or results
        failed = sum(status != "scored" for status, *_ in results.values())
        differing = sum(result != first[key] for key, result in results.items())
        print(
            f"Four replicas, {name}: {stats['billed'] / stats['least']:.3f} times the least "
            f"possible, calls {stats['by_replica']}; of {len(results)} episodes, {failed} not "
            f"scored and {differing} with another reward or transcript"
        )


def budget(bench: Bench) -> None:
    """What is billed over two runs under --budget 1, for a model with no listed price."""
    settings: dict[str, Any] = {"budget": 1, "retry_delay": 0.05, "request_timeout": 3}
    for way in ("long", "failing", "stalling"):
        for workers in (1, 2):
            bench.store.unlink(missing_ok=True)
            with running("rig.billing", data=bench.data, latency=LATENCY, way=way) as server:
                for _ in range(2):
                    command = bench.command(server.url, **settings, workers=workers)
                    run = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=False)
                    if b"Raise --budget" not in run.stderr:
                        sys.exit(f"The budget did not stop the sweep:\n{run.stderr.decode()}")
                billed = server.stats()["billed"]
            print(f"{way}, --workers {workers}: ${billed:.4f} billed, {bench.spent()} stored")


def speed(bench: Bench) -> None:
    """Calls a second under a budget of twice the true cost, against those with no budget."""
    prices = json.dumps({"openrouter/agent-retail-en": {"input": 0.5, "output": 10}})
    for episodes in 120, 480:
        free, cost = 0.0, 0.0
        for name, flags in (("no budget", ()), ("listed", ("--prices", prices)), ("unlisted", ())):
            bench.store.unlink(missing_ok=True)
            with running("rig.billing", data=bench.data, latency=SLOW, way="usual") as server:
                settings = {"budget": 2 * cost} if cost else {}
                command = bench.command(server.url, episodes, **settings)
                run = measure([*command, *flags], bench.folder, server)
            free, cost = free or run.rate, cost or run.stats["billed"]
            print(
                f"{episodes} episodes, {name}: {run.rate / free:.2f} of the speed, "
                f"{run.calls:,} calls, ${run.stats['billed']:.2f} billed"
            )


def reasoning(bench: Bench) -> None:
    """The store and the exports of a model with 25 KB of reasoning a call, at two sizes."""
    for episodes, flags in ((240, ()), (2400, ("--no-carry-reasoning",))):  # which stores the same
        with running("rig.billing", data=bench.data, way="reasoning") as server:
            peak = bench.sweep(server.url, *flags, episodes=episodes)
        size, carried = bench.store.stat().st_size / 1e6, "dropped" if flags else "sent back"
        print(f"{episodes:,} episodes, reasoning {carried}: {size:.0f} MB stored")
        print(f"sweep: {peak / 1e6:.0f} MB at the peak")
        for form in ("parquet", "csv", "jsonl", "tau2"):
            with tempfile.TemporaryDirectory(dir=bench.folder) as out:
                export = ["export", "--store", str(bench.store), "--format", form, "--out", out]
                run = measure([*SWEEP[:-1], *export], bench.folder)
            print(f"export as {form}: {run.seconds:.1f} s, {max(run.memory) / 1e6:.0f} MB")


def gap(_: Bench) -> None:
    """How often the report's test finds the gap that --dry-run says it would."""
    generator, tasks = np.random.default_rng(1), power.Tasks()
    for sizes, trials in (([20], 3), ([40], 4), ([114], 1), ([114], 3), ([50, 114, 114], 3)):
        smallest, found = power.smallest_gap(tasks, sizes, trials), 0
        assert smallest
        for _study in range(STUDIES):
            differences = []
            for domain, size in enumerate(sizes):
                english, redrawn, draw = generator.random((3, size))
                other = np.where(draw < tasks.redrawn, redrawn, english)
                other *= 1 - smallest / tasks.pass_rate
                leads = generator.binomial(trials, english) - generator.binomial(trials, other)
                terms = {str(task): (lead / trials, 1.0) for task, lead in enumerate(leads)}
                differences.append(statistics.Ratio(str(domain), terms))
            found += statistics.paired_test(differences) < statistics.ALPHA
        print(f"{sizes} tasks, {trials} trials: {smallest:.1%} is found in {found / STUDIES:.1%}")


SUITES = {suite.__name__: suite for suite in (claude, replicas, budget, speed, reasoning, gap)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    listed = "\n".join(f"{name}: {suite.__doc__}" for name, suite in SUITES.items())
    parser.add_argument("suites", nargs="+", choices=[*SUITES, "all"], help=listed)
    parser.add_argument("--data", default="starter", help="a pack (default: the starter pack)")
    options = parser.parse_args()
    data = options.data if options.data == "starter" else str(Path(options.data).resolve())
    with tempfile.TemporaryDirectory() as folder:
        for name in SUITES if "all" in options.suites else options.suites:
            SUITES[name](Bench(data, Path(folder)))


if __name__ == "__main__":
    main()
