"""Kills, signals, time limits and shards, with the command in a process of its own."""

import asyncio
import hashlib
import json
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from support.forked import Command
from support.server import Provider, completion, error
from support.sweeps import calls, episodes, results, start, statuses

CONCURRENCY = 4


def by_content(call):
    """The agent's words depend on all that it was sent, so a misplaced reply would show."""
    if call.role != "agent" or call.turn == 0:
        return None
    seen = json.dumps([call.messages, call.body["seed"]], sort_keys=True)
    return completion(f"The code is {hashlib.sha256(seen.encode()).hexdigest()[:8]}.")


def kill_after(count, provider, *flags):
    """Returns how many of the last requests were open, or answered within the last 100 ms."""
    target = len(provider.calls) + count
    with Command("sweep", *flags) as process:
        process.wait_until(lambda: len(provider.calls) >= target)
        killed = time.monotonic()
    return sum(call.time > killed - 0.1 - provider.latency for call in provider.calls) + CONCURRENCY


def test_twenty_kills_under_faults_change_nothing(cli):
    size = ("--num-trials", 12, "--max-concurrency", CONCURRENCY, "--max-retries", 30)
    with Provider(by_content) as calm:
        assert cli("sweep", *calm.flags(), *size, "--store", "calm.db")[0] == 0

    dice, answered = random.Random(7), []

    def flaky(call):
        if dice.random() >= 0.2:
            answered.append(call)
            return by_content(call)
        if dice.random() < 0.25:
            call.request.transport.abort()
        return dice.choice([error(500), error(429), {"error": {"code": 502}}])

    with Provider(flaky, latency=0.03) as provider:
        flags = (*provider.flags(), *size)
        exposed = sum(kill_after(dice.randint(5, 45), provider, *flags) for _ in range(20))
        assert 0 < statuses().count("scored") < 96
        provider.latency = 0
        assert cli("sweep", *flags)[0] == 0

    assert results() == results("calm.db")
    assert len(calls()) == len(calm.calls)
    assert len(answered) - len(calm.calls) <= exposed
    with closing(sqlite3.connect("s.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def calls_of_episodes(store):
    """Count them without the retests, which a change of server may set off."""
    owners = {one.identity for one in episodes(store)}
    return sum(call.owner in owners for call in calls(store))


def test_shards_killed_and_moved_merge_into_one_sweep(cli):
    size = ("--num-trials", 3, "--max-concurrency", CONCURRENCY)
    with Provider(by_content) as calm:
        assert cli("sweep", *calm.flags(), *size, "--store", "calm.db")[0] == 0
    for part in (1, 2):
        shard = (*size, "--shard", f"{part}/2", "--store", f"{part}.db")
        with Provider(by_content, latency=0.03) as first, Provider(by_content) as second:
            kill_after(40, first, *first.flags(), *shard)
            assert cli("sweep", *second.flags(), *shard)[0] == 0
        assert statuses(f"{part}.db").count("scored") == 12
    for _ in range(2):
        assert cli("merge", "1.db", "2.db", "--store", "s.db")[0] == 0
        assert results() == results("calm.db")
        assert calls_of_episodes("s.db") == calls_of_episodes("calm.db")
    with Provider() as unused:
        assert (cli("sweep", *unused.flags(), *size)[0], unused.calls) == (0, [])


def test_stores_with_other_settings_do_not_merge(sweep, cli):
    assert sweep()[0] == sweep("--store", "other.db", "--max-steps", 9)[0] == 0
    before = results()
    status, output = cli("merge", "other.db", "--store", "s.db")
    assert (status, results()) == (2, before)
    assert "max_steps: was 200, now 9" in output


@pytest.mark.parametrize(("number", "expected"), [(signal.SIGINT, 130), (signal.SIGTERM, 3)])
def test_a_signal_saves_the_replies_in_flight(cli, provider, number, expected):
    async def answer_once_stopping(call):
        while "Stopping" not in process.output:
            await asyncio.sleep(0.01)

    provider.behaviour = answer_once_stopping
    with Command("sweep", *provider.flags()) as process:
        process.wait_until(lambda: provider.in_flight == 8)
        process.send_signal(number)
        status, output = process.finish()
    assert (status, len(calls()), len(provider.calls)) == (expected, 8, 8)
    assert "seatau-harness sweep --data starter" in output


def test_a_second_ctrl_c_quits_at_once(cli):
    with Provider(latency=600) as provider, Command("sweep", *provider.flags()) as process:
        process.wait_until(lambda: provider.calls)
        process.send_signal(signal.SIGINT)
        process.wait_until(lambda: "Ctrl-C again" in process.output)
        process.send_signal(signal.SIGINT)
        status, output = process.finish()
    assert status == 130 and "to go on" not in output


def test_a_time_limit_stops_resumably_even_with_a_call_hanging(sweep, provider):
    provider.behaviour = lambda call: asyncio.sleep(600) if call.number == 3 else None
    status, output = sweep("--max-time", "2s")
    assert status == 3 and "--max-time" in output
    assert sweep()[0] == 0


@pytest.mark.parametrize("order", [("a.db", "b.db"), ("b.db", "a.db")])
def test_a_contestant_that_changed_before_it_played_is_merged_once(sweep, cli, order):
    both = ("--agent-llm", "openai/agent-b")
    assert sweep(*both, "--store", "a.db", "--only", "openai/agent")[0] == 0
    warm = ("--agent-llm-args", '{"temperature": 1}')
    assert sweep(*both, *warm, "--store", "b.db", "--only", "openai/agent-b")[0] == 0
    assert cli("merge", *order, "--store", "s.db")[0] == 0
    assert statuses() == ["scored", "scored"]


def test_a_sweep_outlives_the_reader_of_its_output(cli, provider):
    process = start("sweep", *provider.flags())
    process.stdout.close()
    assert (process.wait(120), statuses()) == (0, ["scored"] * 8)
