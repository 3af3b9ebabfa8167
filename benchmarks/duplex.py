"""How well one core keeps time for many duplex calls at once, and what a long call takes to store.

    python benchmarks/duplex.py [--calls 200] [--seconds 60]

The agent, the user and its voice are one local server, on another core. The line is `regular`, so
the user's model is asked every two seconds of the agent's speech. The long calls are not paced.
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from rig.measure import measure, running
from seatau_harness import read_tables, sweep
from seatau_harness.agents.realtime.link import Clock

TASKS, LONG_CALLS, LONG_SECONDS = 8, 4, 600


def settings_for(server, calls, seconds):
    return {
        "data": "starter", "scenarios": "english", "domains": "retail", "channels": "duplex",
        "agent_llm": "openai/agent", "user_llm": "openai/user", "judge_llm": "scripted/gold",
        "api_base": server.url, "tts_model": "openai/voice", "tts_voice": "ann",
        "num_trials": max(1, calls // TASKS), "max_concurrency": calls,
        "max_steps_seconds": seconds, "preflight": False, "report": False,
    }  # fmt: skip


def keep_time(server, folder, calls, seconds):
    settings = settings_for(server, calls, seconds) | {"store": "s.db"}
    run = measure(
        [sys.executable, "-m", "rig.clients", "sweep", json.dumps(settings)], folder, server
    )
    episodes = read_tables(folder / "s.db", tables=["episodes"])["episodes"].to_pydict()
    ticks, late, again = (sum(episodes[name]) for name in ("ticks", "late_ticks", "started_over"))
    print(
        f"{run.stats['most_open']} calls at once: {late:,} of {ticks:,} ticks late "
        f"({late / ticks:.2%}), and {again} calls played again. "
        f"{(run.cpu - run.start_up_cpu) / ticks * 1000:.2f} ms of CPU a tick, "
        f"{max(run.memory) / 1e6:,.0f} MB."
    )


def store_long_calls(server, folder):
    """A second trial's calls are measured, so that the tasks and prompts are left out."""
    store, sizes = folder / "long.db", []
    with patch.object(Clock, "wait_half_a_tick", lambda _: asyncio.sleep(0.001, False)):
        for trials in 1, 2:
            settings = settings_for(server, TASKS * trials, LONG_SECONDS) | {
                "num_tasks": LONG_CALLS
            }
            sweep(**settings, store=store, quiet=True)
            sizes.append(store.stat().st_size)
    each = (sizes[1] - sizes[0]) / LONG_CALLS
    print(f"A ten-minute call takes {each / 1000:.0f} kB of the store, with all its model calls.")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    first, *others = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others or [first])
    with tempfile.TemporaryDirectory() as folder, running("rig.realtime") as server:
        os.sched_setaffinity(0, [first])
        store_long_calls(server, Path(folder))
        keep_time(server, Path(folder), options.calls, options.seconds)


if __name__ == "__main__":
    main()
