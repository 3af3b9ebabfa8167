"""Whose fault it is when an agent function crashes, falls silent or says that it is unavailable."""

import asyncio
import random
import sys
import threading
from collections import Counter
from pathlib import Path
from urllib.error import URLError

import httpx
import pytest

from seatau_harness import InputError, Unavailable, sweep
from support.agents import CANCEL, SETTINGS, TOLD, flags
from support.sweeps import calls, episodes, finish, start, statuses, wait_until


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(agent, **changes):
    return sweep(**SETTINGS | changes, agent=agent, report=False, quiet=True)


async def solve(session):
    await session.call(*CANCEL)
    await session.say(TOLD)


async def crash(session):
    await session.call(*CANCEL)
    raise KeyError("mine")


async def leave(session):
    await session.call(*CANCEL)


async def quit_in_a_task(session):
    async def child():
        sys.exit()

    await asyncio.gather(child())


async def interrupt_in_a_group(session):
    async def child():
        raise KeyboardInterrupt

    async with asyncio.TaskGroup() as group:
        group.create_task(child())


async def leak_a_cancellation(session):
    raise asyncio.CancelledError


async def say_nothing(session):
    await session.say(" ")


async def hang(session):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("failing", "message"),
    [
        (crash, 'in crash\n    raise KeyError("mine")'),
        (leave, "returned before the conversation ended"),
        (quit_in_a_task, "SystemExit"),
        (interrupt_in_a_group, "KeyboardInterrupt"),
        (leak_a_cancellation, "CancelledError"),
        (say_nothing, "should be some text"),
        (hang, "in hang\n    await asyncio.Event().wait()"),
    ],
)
def test_a_crash_scores_zero_with_its_traceback_and_is_never_drawn_again(failing, message):
    starts = []

    async def agent(session):
        starts.append(session.episode_id)
        await (failing if starts[-1] == starts[0] else solve)(session)

    for _ in range(2):
        timeout = 0.3 if failing is hang else 60
        assert run(agent, num_trials=2, max_concurrency=1, agent_timeout=timeout).complete
    lost, won = episodes()
    assert (lost.reward, lost.termination_reason, won.reward) == (0, "agent_error", 1)
    assert message in lost.fault.message and starts.count(starts[0]) == 1


@pytest.mark.parametrize("concurrency", [1, 40])
def test_an_agent_that_often_crashes_gets_the_score_of_its_first_attempts(concurrency):
    draws, drawn = random.Random(0), {}

    async def agent(session):
        works = draws.random() > 0.6
        drawn.setdefault(session.episode_id, works)
        await (solve if works else say_nothing)(session)

    assert run(agent, num_trials=40, max_concurrency=concurrency).complete
    assert {e.plan.episode_id: bool(e.reward) for e in episodes()} == drawn


def test_crashes_that_merely_end_last_are_no_outage():
    draws, drawn = random.Random(0), {}

    def have_the_others_ended():
        return len(drawn) == 40 and statuses().count("scored") >= sum(drawn.values())

    async def agent(session):
        works = draws.random() > 0.6
        drawn.setdefault(session.episode_id, works)
        if not works:
            await asyncio.to_thread(wait_until, have_the_others_ended)
        await (solve if works else say_nothing)(session)

    assert run(agent, num_trials=40, max_concurrency=40).complete
    assert {e.plan.episode_id: bool(e.reward) for e in episodes()} == drawn


def test_an_agent_that_crashes_everywhere_stops_the_sweep_until_it_is_mended(monkeypatch):
    monkeypatch.setenv("ACME_KEY", key := "a1b2c3d4e5f6a7b8")
    is_broken = True

    async def agent(session):
        assert not is_broken, f"{key} is refused"
        await solve(session)

    with pytest.raises(InputError, match=r"set-up is at fault.*\[key\] is refused"):
        run(agent, num_trials=3)
    assert statuses() == ["pending"] * 3
    is_broken = False
    assert run(agent, num_trials=3).table()["reward"].to_pylist() == [1] * 3


@pytest.mark.parametrize("sign", ["Unavailable", "crash", "apology"])
def test_an_outage_of_the_agents_provider_counts_for_nothing(sign):
    starts = Counter()

    async def agent(session):
        starts[session.episode_id] += 1
        if not 8 < starts.total() < 24:
            await solve(session)
        elif sign == "apology":
            await session.say("Sorry, an internal error occurred: RateLimitError 429")
        else:
            raise Unavailable if sign == "Unavailable" else RuntimeError

    result = run(agent, num_trials=20, max_concurrency=4, max_retries=2)
    assert result.table()["reward"].to_pylist() == [1] * 20
    assert 4 <= sum(result.table()["started_over"].to_pylist()) <= 15


@pytest.mark.parametrize(
    "error",
    [ConnectionRefusedError(), httpx.ReadTimeout("late"), URLError(ConnectionResetError())],
)
def test_a_server_out_of_reach_is_no_crash_however_short_the_outage(error):
    starts = []

    async def agent(session):
        starts.append(session.episode_id)
        if len(starts) == 2:
            raise RuntimeError("The step failed.") from error
        await solve(session)

    table = run(agent, num_trials=3, max_concurrency=1, retry_delay=0.01).table()
    assert table["reward"].to_pylist() == [1] * 3 and sum(table["started_over"].to_pylist()) == 1


def test_an_apology_in_thai_everywhere_is_a_faulty_set_up():
    async def agent(session):
        while await session.say("ขออภัย ระบบขัดข้อง") is not None:
            pass

    with pytest.raises(InputError, match="could only apologise"):
        run(agent, num_trials=2, max_steps=6)


def test_an_early_streak_of_crashes_is_not_taken_for_an_outage():
    draws = random.Random(13)

    async def agent(session):
        await (solve if draws.random() > 0.6 else crash)(session)

    assert not any(run(agent, num_trials=20, max_concurrency=1).table()["started_over"].to_pylist())


def test_an_episode_that_a_kill_interrupts_is_counted_beside_the_score(cli):
    Path("slow.py").write_text(f"""
import asyncio, pathlib
async def agent(session):
    await session.call(*{CANCEL})
    if not (began := pathlib.Path("began")).exists():
        began.touch()
        await asyncio.Event().wait()
    await session.say({TOLD!r})
""")
    words = "sweep", "--agent", "slow:agent", *flags(fail_under=0.5)
    running = start(*words)
    wait_until(lambda: Path("began").exists() and calls(), running)
    running.kill()
    finish(running)
    status, output = cli(*words)
    assert status == 0 and "1 of 1 episode of slow:agent in default started over" in output


def test_a_crash_on_a_worker_is_judged_by_a_health_check(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("once.py").write_text(f"""
import pathlib
async def agent(session):
    if not (began := pathlib.Path("began")).exists():
        return began.touch()
    await session.call(*{CANCEL})
    await session.say({TOLD!r})
""")
    assert run("once:agent", workers=2).complete
    assert (episodes()[0].reward, episodes()[0].fault.kind) == (0, "crash")


def test_an_agent_that_blocks_is_named_and_nothing_is_scored(monkeypatch):
    monkeypatch.setattr("seatau_harness.agents.agent_loop.SHORTEST_BLOCK", 0.1)
    monkeypatch.setattr("seatau_harness.agents.bridge.CLEAN_UP_SECONDS", 0.1)
    freed = threading.Event()

    async def agent(session):
        freed.wait()

    try:
        result = run(agent, num_trials=3, agent_timeout=0.2)
    finally:
        freed.set()
    assert "freed.wait()" in result.reasons[0] and statuses() == ["pending"] * 3


def test_a_thread_that_never_ends_does_not_keep_the_process():
    Path("stuck.py").write_text(f"""
import threading
async def agent(session):
    threading.Thread(target=threading.Event().wait, name="poller", daemon=False).start()
    await session.call(*{CANCEL})
    await session.say({TOLD!r})
""")
    running = start("sweep", "--agent", "stuck:agent", *flags())
    status, output = finish(running)
    assert status == 0 and "never ended, and were left: " in output and "poller" in output
