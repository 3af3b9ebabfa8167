"""How fast the Gymnasium environment resets, forks and runs tool steps, on one core.

    python benchmarks/environment.py [--data PACK]

Each task's expected calls are played through `step` as action strings: the agent's with a scripted
user, and in telecom also both sides' in solo mode. Times are CPU time, after one pass that loads
each task. Forks are taken after the task's last call, when they have the most to copy.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

import gymnasium

from seatau_harness.localization.fetching.locate import locate_pack

MODES = [("airline", False), ("retail", False), ("telecom", False), ("telecom", True)]


def one_pass(env, solo, seconds, counts):
    def timed(kind, work, *arguments, **options):
        started = time.process_time()
        work(*arguments, **options)
        seconds[kind] += time.process_time() - started
        counts[kind] += 1

    for index, task in enumerate(env.arena.tasks):
        timed("reset", env.reset, task_index=index)
        for action in task.actions:
            if solo or action.requestor == "assistant":
                call = json.dumps({"name": action.name, "arguments": action.arguments})
                timed("step", env.step, call)
        assert not env.episode.done
        timed("fork", env.fork)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default="starter", help="the pack (default: starter)")
    parser.add_argument("--seconds", type=float, default=1.0, help="CPU time for each row")
    options = parser.parse_args()
    pack = locate_pack(options.data, fetch=False)
    print(f"{'environment':<22}{'reset ms':>10}{'fork ms':>10}{'tool steps/s':>14}")
    for language in "en", "th":
        for domain, solo in MODES:
            env = gymnasium.make(
                "seatau_harness.gym:SeaTau-v0",
                data=pack,
                domain=domain,
                language=language,
                solo_mode=solo,
                user_llm="scripted/gold",
            )
            one_pass(env, solo, Counter(), Counter())
            seconds, counts = Counter(), Counter()
            while seconds.total() < options.seconds:
                one_pass(env, solo, seconds, counts)
            reset, fork, step = (seconds[kind] / counts[kind] for kind in ("reset", "fork", "step"))
            name = f"{domain} {language}{' solo' if solo else ''}"
            print(f"{name:<22}{reset * 1000:>10.3f}{fork * 1000:>10.3f}{1 / step:>14,.0f}")


if __name__ == "__main__":
    main()
