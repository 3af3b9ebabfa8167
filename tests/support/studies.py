"""A server that bills, a store of format 1, and hard conditions for a forked command."""

import ctypes
import json
import os
import resource
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from seatau_harness.store import connection
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent
from support.server import completion, verdicts

PRICE = 0.01
CALLS = 3  # of an episode with `billed`, before any judging
# What the sweep `demo` of the format-1 dump was run with.
OLD_SWEEP = [
    *("sweep", "demo", "--agent-llm", "scripted/fallible", "--scenarios", "l2_interaction"),
    *("--domains", "retail", "--languages", "th", "--task-ids", 1, "--num-trials", 1),
    *("--no-report", "--store", "s.db"),
]


def billed(call):
    """No two replies are alike, and each one's `prompt_tokens` is its number on the bill."""
    if call.role == "judge":
        text = json.dumps({"results": verdicts(call, met="stern" not in call.model)})
    elif call.role == "user":
        text = "###STOP###" if call.turn else "Hello."
    else:
        text = f"Reply {call.number}."
    usage = {"prompt_tokens": call.number, "completion_tokens": 1, "cost": PRICE}
    return completion(text, usage=usage)


def old_store(path="s.db"):
    dump = Path(__file__).parents[1] / "store/formats/1.sql"
    with closing(sqlite3.connect(path)) as opened:
        opened.executescript(dump.read_text("utf-8"))
        opened.execute("PRAGMA journal_mode = wal")


def sql(statement, *values, path="s.db"):
    with closing(sqlite3.connect(path, timeout=60)) as opened, opened:
        return opened.execute(statement, values).fetchall()


def contents(path="s.db"):
    """All but the claims, which come and go."""
    tables = sql("SELECT name FROM sqlite_master WHERE type = 'table'", path=path)
    return {t: sql(f"SELECT * FROM {t}", path=path) for (t,) in tables if t != "claims"}


def spent(name="default", path="s.db"):
    with Store(path) as store:
        return Spent.sum(store.spending(name).values())


def with_no_reader():
    reading, writing = os.pipe()
    os.close(reading)
    os.dup2(writing, 1)
    sys.stdout = os.fdopen(1, "w", closefd=False)


def with_no_output():
    """As Python starts under `>&-`."""
    os.close(1)
    sys.stdout = None


def with_few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (160, 160))


def without_privileges():
    """Root may write to a read-only file until it gives up its capabilities."""
    if os.geteuid() == 0:
        version_3 = (ctypes.c_uint32 * 2)(0x20080522, 0)
        assert ctypes.CDLL(None).capset(version_3, (ctypes.c_uint32 * 6)()) == 0


def dying_at_the_first_file():
    Path.replace = lambda *_: os._exit(9)


def dying_before_the_commit():
    query = Store.query
    Store.query = lambda store, text, *values: (
        os._exit(9)
        if text == "COMMIT" and store.connection.total_changes > 1  # the first is the claim
        else query(store, text, *values)
    )


def dying_in_the_upgrade():
    repair = connection.repair
    connection.repair = lambda opened: (repair(opened), os._exit(9))
