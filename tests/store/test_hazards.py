"""What the machine and other programs may do to a sweep and its store."""

import asyncio
import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from support import studies
from support.forked import Command
from support.server import Provider
from support.studies import CALLS, billed, old_store, spent, sql
from support.sweeps import episodes, statuses

UNJUDGED = ("--task-ids", 0)


@pytest.fixture(autouse=True)
def _billing(provider, cli, monkeypatch):
    provider.behaviour = billed
    monkeypatch.setenv("SEATAU_STORE", "s.db")


def slow_sweep(provider, trials):
    provider.latency = 0.05
    flags = (*UNJUDGED, "--num-trials", trials, "--max-concurrency", 2)
    return Command("sweep", *provider.flags(), *flags)


@pytest.mark.parametrize(
    ("on_network", "statement"),
    [("0", "BEGIN IMMEDIATE"), ("1", "SELECT * FROM episodes"), ("1", "BEGIN EXCLUSIVE")],
)
def test_calls_pause_while_the_store_is_locked(provider, monkeypatch, on_network, statement):
    monkeypatch.setenv("SEATAU_NETWORK_STORE", on_network)
    with slow_sweep(provider, 40) as running:
        running.wait_until(lambda: provider.calls)
        with closing(sqlite3.connect("s.db", 60, isolation_level=None)) as browser:
            cursor = browser.execute(statement)
            running.wait_until(lambda: "locked by another program" in running.output)
            running.wait_until(lambda: time.monotonic() - provider.calls[-1].time > 1)
            assert len(provider.calls) < 40 * CALLS / 2
            cursor.close()
        provider.latency = 0
        status, output = running.finish()
    assert status == 0 and "nothing was lost" in output
    assert spent().calls == len(provider.calls) == 40 * CALLS


@pytest.mark.parametrize("lost", ["moved", "deleted", "its log deleted"])
def test_a_sweep_stops_when_its_store_goes(provider, sweep, lost):
    with slow_sweep(provider, 500) as running:
        running.wait_until(lambda: len(provider.calls) > 6)
        if lost == "moved":
            Path("s.db").rename("moved.db")
        else:
            Path("s.db" if lost == "deleted" else "s.db-wal").unlink()
        made = len(provider.calls)
        status, output = running.finish()
    assert status == 3 and "was moved, replaced or deleted" in output
    assert len(provider.calls) < made + 40
    if lost != "deleted":
        assert spent(path="moved.db" if lost == "moved" else "s.db").calls == len(provider.calls)


def test_the_work_outlives_its_reader(cli, sweep, provider):
    flags = ("sweep", *provider.flags(), *UNJUDGED, "--store", "b.db", "--name", "b")
    assert Command(*flags, prepare=studies.with_no_output).finish()[0] == 0
    sweep("--store", "a.db")
    for words in ("merge", "a.db", "b.db"), ("export", "--format", "csv"):
        assert Command(*words, prepare=studies.with_no_reader).finish() == (0, "")
    assert statuses() == statuses(name="b") == ["scored"]
    assert len(list(Path("export").iterdir())) == 5


@pytest.mark.parametrize("is_old", [False, True])
def test_a_read_only_store_is_read(cli, sweep, is_old):
    Path("mount").mkdir()
    old_store("mount/s.db") if is_old else sweep("--store", "mount/s.db", "--name", "demo")
    Path("mount/s.db").chmod(0o444)
    Path("mount").chmod(0o555)

    def run(*words):
        return Command(*words, prepare=studies.without_privileges).finish()

    assert run("export", "--store", "mount/s.db")[0] == 0
    assert run("merge", "mount/s.db")[0] == 0 and statuses(name="demo") == ["scored"]
    status, output = run("rename", "--store", "mount/s.db", "--name", "demo", "--to", "other")
    assert status == 2 and "is read-only" in output
    assert os.listdir("mount") == ["s.db"]  # noqa: PTH208
    Path("mount").chmod(0o755)


def test_a_copy_without_its_log_is_noticed(provider):
    provider.behaviour = lambda call: asyncio.sleep(600) if call.number > 2 else billed(call)
    with Command("sweep", *provider.flags(), *UNJUDGED) as running:
        running.wait_until(lambda: len(provider.calls) > 2 and spent().calls == 2)
        with closing(sqlite3.connect("s.db", 60, isolation_level=None)) as lock:
            while lock.execute("BEGIN IMMEDIATE") and sql(
                "SELECT 1 FROM claims WHERE is_checkpoint"
            ):
                lock.rollback()  # so that the kill does not fall inside a checkpoint
            running.kill()
            for name in "s.db", "s.db-wal":
                shutil.copy(name, f"whole-{name}")
            shutil.copy("s.db", "part.db")
    assert (
        "copied without its file part.db-wal" in Command("status", "--store", "part.db").finish()[1]
    )
    for _ in range(2):  # the first one takes the log into the file
        status, output = Command("status", "--store", "whole-s.db").finish()
        assert status == 0 and "$0.02" in output and "copied without" not in output


def test_what_a_killed_export_left_is_cleared(cli, sweep):
    sweep()
    assert Command("export", prepare=studies.dying_at_the_first_file).finish()[0] == 9
    assert list(Path("export").glob(".episodes.*"))
    Path("export/.notes.0123456789ab").touch()
    assert cli("export", "--format", "csv")[0] == 0
    assert [path.name for path in Path("export").glob(".*")] == [".notes.0123456789ab"]


def test_review_keeps_within_the_limit_on_open_files(cli, sweep):
    sweep(*UNJUDGED, "--num-trials", 170)
    verdict = '{"errors": [], "summary": "Fine."}'
    with Provider(lambda call: studies.completion(verdict), latency=0.2) as reviewer:
        status, output = Command(
            *("review", "--mode", "user", "--api-base", reviewer.url, "--no-preflight"),
            *("--max-concurrency", 500, "--max-retries", 0),
            prepare=studies.with_few_files,
        ).finish()
    assert status == 0 and "170 of 170 episodes reviewed" in output
    assert "limit on open files" in output


def test_a_claim_holds_when_the_clock_is_set(cli, sweep):
    with Provider(latency=60) as slow, Command("sweep", *slow.flags()) as running:
        running.wait_until(lambda: slow.calls)
        # On Linux, a step of the clock shifts the start time of every process.
        sql("UPDATE claims SET process_started = process_started - 5")
        assert "running" in cli("status")[1]
        status, output = sweep()
        assert status == 2 and f"process {running.pid}" in output


def test_replies_that_arrive_during_a_sleep_are_not_paid_for_again(provider):
    slept = []

    async def sleep_through_the_timeout(call):
        if call.role == "agent" and not slept:
            slept.append(os.kill(running.pid, signal.SIGSTOP))
            asyncio.get_running_loop().call_later(3, os.kill, running.pid, signal.SIGCONT)
        return billed(call)

    provider.behaviour = sleep_through_the_timeout
    with Command("sweep", *provider.flags(), *UNJUDGED, "--request-timeout", 2) as running:
        assert running.finish()[0] == 0
    assert slept and len(provider.calls) == len(episodes()) * CALLS
