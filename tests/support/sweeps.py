"""Looking into a store, and running the command line as a process of its own."""

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store


def episodes(store="s.db", name="default"):
    with Store(store) as opened:
        return Results(opened).episodes(name)


def statuses(store="s.db", name="default"):
    return [episode.status for episode in episodes(store, name)]


def calls(store="s.db", name="default"):
    with Store(store) as opened:
        return opened.calls("sweep = ? ORDER BY id", name)


def replies_stored(store="s.db"):
    """How many replies the writer has committed. Call it once the first request has been sent."""
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute("SELECT count(*) FROM calls").fetchone()[0]


def results(store="s.db", name="default"):
    """All that two runs of one sweep must agree on."""
    with Store(store) as opened:
        return {
            e.plan.identity: (
                e.status,
                e.termination_reason,
                e.reward,
                e.agent_language_correctness,
                e.messages,
            )
            for e in Results(opened).episodes(name)
        }


def start(*words, **options):
    command = [sys.executable, "-m", "seatau_harness", *map(str, words)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", **options
    )


def finish(process, seconds=120):
    try:
        output, _ = process.communicate(timeout=seconds)
    finally:
        process.kill()
    return process.returncode, output


def wait_until(condition, process=None, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
