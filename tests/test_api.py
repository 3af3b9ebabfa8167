import asyncio
import gc
import threading

import pytest

import seatau_harness
from seatau_harness import InputError, SweepSettings, sweep, sweep_async
from seatau_harness.workflows import sweep as workflow
from support.server import error

SMALL = {"scenarios": ["english"], "num_tasks": 2, "review": False, "report": False, "quiet": True}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_public_name_exists():
    assert all(getattr(seatau_harness, name) for name in seatau_harness.__all__)


def test_a_sweep_runs_with_or_without_a_loop_and_gives_arrow(capsys):
    async def in_a_notebook():
        return sweep("demo", name="inside", **SMALL), await sweep_async(
            "demo", name="awaited", **SMALL
        )

    runs = [sweep("demo", **SMALL), *asyncio.run(in_a_notebook())]
    assert [(run.name, run.complete, run.calls > 0) for run in runs] == [
        ("demo", True, True),
        ("inside", True, False),
        ("awaited", True, False),
    ]
    rewards = [run.table()["reward"].to_pylist() for run in runs]
    assert len(rewards[0]) == 2 * 18 and rewards[0] == rewards[1] == rewards[2]
    assert capsys.readouterr() == ("", "")


def test_the_result_that_asyncio_describes_does_not_list_the_planned_episodes():
    cell = {"data": "starter", "scenarios": ["english"], "domains": ["retail"], "dry_run": True}
    models = {f"{role}_llm": "scripted/gold" for role in ("agent", "user", "judge")}
    summary = asyncio.run(workflow.run_sweep(SweepSettings(**cell, **models), quiet=True))
    assert summary.plan.episodes[0].episode_id not in repr(summary)


def test_two_sweeps_at_once_leave_the_loop_the_collector_and_the_screen_alone(
    provider, capsys, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "30")  # narrower than the closing table
    before, plan_sweep = (gc.get_threshold(), gc.isenabled()), workflow.plan_sweep
    is_loop_free = threading.Event()

    def plan_once_the_loop_has_run(settings):
        assert is_loop_free.wait(30)
        return plan_sweep(settings)

    monkeypatch.setattr(workflow, "plan_sweep", plan_once_the_loop_has_run)
    models = {"agent_llm": "openai/agent", "user_llm": "openai/user", "api_base": provider.url}
    one = SMALL | models | {"domains": "retail", "num_tasks": 1, "num_trials": 1, "cache": False}

    async def overlap():
        """The first to start is the first to end, while the second is under way."""
        loop = asyncio.get_running_loop()
        loop.call_later(0.01, is_loop_free.set)
        first = asyncio.create_task(sweep_async("demo", name="a", preflight=False, **one))

        async def hold_back(call):
            while (call.number == 1 and len(provider.calls) < 2) or (
                call.number == 2 and not first.done()
            ):
                await asyncio.sleep(0.01)

        provider.behaviour = hold_back
        while not provider.calls:
            assert not first.done(), first.result()
            await asyncio.sleep(0.01)
        second = sweep_async("demo", name="b", preflight=False, fail_under=0.5, **one)
        return await asyncio.gather(first, second)

    first, second = asyncio.run(overlap())
    assert (first.complete, second.complete) == (True, True)
    assert (first.passed_gate, second.passed_gate) == (None, False)
    assert (gc.get_threshold(), gc.isenabled()) == before
    assert capsys.readouterr() == ("", "")


def test_a_settings_object_resumes_after_a_stop_and_a_cancellation(provider, monkeypatch):
    monkeypatch.setattr("seatau_harness.jobs.call_session.GRACE_SECONDS", 0.1)
    settings = SweepSettings(
        data="starter",
        scenarios="english",
        domains="retail",
        num_tasks=1,
        agent_llm="openai/agent",
        user_llm="openai/user",
        api_base=provider.url,
        preflight=False,
        report=False,
    )
    provider.behaviour = lambda call: error(401) if call.number == 2 else None
    stopped = sweep(settings, quiet=True)
    assert not stopped.complete and "key was refused" in stopped.reasons[0]

    async def cancel_halfway():
        provider.behaviour = lambda call: asyncio.sleep(600) if call.number == 5 else None
        running = asyncio.create_task(sweep_async(settings, quiet=True))
        while len(provider.calls) < 5:
            await asyncio.sleep(0.01)
        running.cancel()
        await asyncio.wait([running])

    asyncio.run(cancel_halfway())
    resumed = sweep(settings, quiet=True)
    assert (resumed.complete, resumed.calls) == (True, 3)


def test_bad_settings_raise_input_error():
    with pytest.raises(InputError, match="Did you mean 'num_trials'"):
        sweep("demo", num_trails=2)
