import asyncio
import itertools
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from seatau_harness.providers.rate_limiter import LONGEST_PAUSE, RateLimiter
from seatau_harness.settings.calls import Limits
from support.server import Provider, default_reply, error
from support.sweeps import calls, episodes, statuses


def two_contestants(provider, other, extra=""):
    Path("default.toml").write_text(f"""
        [[agents]]
        label = "far"
        model = "openai/agent"
        api_base = "{other.url}"
        [[agents]]
        label = "near"
        model = "openai/agent"
        api_base = "{provider.url}"
        {extra}""")
    flags = [flag for flag in provider.flags() if flag not in ("--agent-llm", "openai/agent")]
    flags[flags.index("--api-base")] = "--user-api-base"
    return ["sweep", "default.toml", *flags, "--judge-api-base", provider.url]


def test_a_slow_provider_does_not_starve_another(cli, provider):
    async def until_the_other_is_done(call):
        while len(provider.calls_to("agent")) < 24 * 3:
            await asyncio.sleep(0.01)

    with Provider(until_the_other_is_done) as slow:
        command = two_contestants(provider, slow)
        assert cli(*command, "--num-trials", 3, "--max-concurrency", 4, "--max-time", 60)[0] == 0


def test_a_dead_endpoint_stops_only_its_own_contestant(cli, provider):
    with Provider(lambda call: error(401)) as dead:
        assert cli(*two_contestants(provider, dead), "--max-concurrency", 2)[0] == 3
    found = Counter((episode.plan.agent_label, episode.status) for episode in episodes())
    assert found == {("near", "scored"): 8, ("far", "pending"): 8}


def test_one_contestant_can_run_at_a_time_under_its_providers_limits(cli, provider):
    with Provider(latency=0.01) as other:
        limits = f'[providers."{other.url}"]\nmax_in_flight = 2'
        command = two_contestants(provider, other, limits)
        assert (cli(*command, "--only", "near")[0], other.calls) == (0, [])
        assert Counter(statuses()) == {"scored": 8, "pending": 8}
        assert cli(*command, "--only", "far")[0] == 0
    assert (other.peak_in_flight, set(statuses())) == (2, {"scored"})


def test_judging_can_be_left_to_a_machine_that_reaches_only_the_judge(sweep, provider):
    flags = ("--num-tasks", 2, "--judge-llm", "openrouter/judge")
    assert sweep(*flags, "--defer-judge")[0] == sweep(*flags, "--defer-judge")[0] == 0
    assert sorted(statuses()) == ["scored", "unscored"]
    provider.behaviour = lambda call: error(500)
    with Provider() as connected:
        assert sweep(*flags, "--preflight", "--judge-api-base", connected.url)[0] == 0
    assert (len(provider.calls), len(connected.calls)) == (12, 2)


def test_a_sweep_stopped_halfway_holds_whole_tasks(sweep, provider):
    provider.behaviour = lambda call: error(401) if call.number > 200 else None
    flags = ("--scenarios", "l2_interaction", "--languages", "th", "vi", "--num-trials", 3)
    assert sweep(*flags, "--num-tasks", 8, "--max-concurrency", 3)[0] == 3
    scored = Counter(e.plan.task_id for e in episodes() if e.status == "scored")
    assert sorted(scored.values())[1:] == [9, 9, 9]
    assert list(scored) != sorted(scored)


def test_open_episodes_go_before_new_ones(sweep):
    assert sweep("--num-trials", 6, "--rpm", 3000)[0] == 0
    owners = [call.owner for call in calls()]
    first_ends = max(at for at, owner in enumerate(owners) if owner == owners[0])
    assert len(set(owners[:first_ends])) < 6


def test_tokens_are_spread_over_the_minute(sweep, provider):
    provider.behaviour = lambda call: default_reply(call, usage={"prompt_tokens": 5000})
    assert sweep("--tpm", 60 * 15_000, "--num-trials", 1)[0] == 0
    assert provider.calls[-1].time - provider.calls[0].time > 0.5


def test_concurrency_falls_then_recovers_while_refusals_keep_coming(on_both, provider):
    open_calls = []

    async def throttle(call):
        open_calls.append(provider.in_flight)
        await asyncio.sleep(0.1)
        return error(429) if call.number <= 20 or call.number % 16 == 0 else None

    provider.behaviour = throttle
    assert on_both("--num-trials", 20, "--max-retries", 0)[0] == 0
    assert max(open_calls[20:24]) <= 3 < 6 <= max(open_calls[60:])


@pytest.mark.parametrize("wait", [360.0, 1e9])
def test_a_pause_is_bounded(wait):
    limiter = RateLimiter("host", Limits(), 8)
    limiter.refused(wait)
    assert limiter.paused_until - time.monotonic() == pytest.approx(LONGEST_PAUSE, abs=5)


def test_one_models_refusal_leaves_the_others_behind_its_key_running(sweep, provider):
    provider.behaviour = lambda call: error(403) if call.model in ("judge", "agent-2") else None
    assert sweep("--agent-llm", "openai/agent-2", "--num-tasks", 8, "--max-concurrency", 2)[0] == 3
    assert Counter(statuses()) == {"scored": 5, "unscored": 3, "pending": 8}


def test_a_model_that_stays_down_is_given_up(sweep, provider):
    provider.behaviour = lambda call: error(502)
    status, output = sweep("--num-trials", 500, "--max-concurrency", 2, "--max-wait", 0.3)
    assert status == 3 and "--max-wait" in output
    assert statuses().count("pending") > 400


def test_a_misspelt_providers_table_is_refused(cli, provider):
    Path("mine.toml").write_text("[providers.opnai]\nrpm = 1")
    status, output = cli("sweep", "mine.toml", *provider.flags())
    assert status == 2 and "Did you mean 'openai'?" in output


@pytest.mark.parametrize("readings", range(1, 9))
def test_a_pause_that_ends_between_two_looks_at_the_clock_still_ends(monkeypatch, readings):
    ticks = itertools.count()
    clock = SimpleNamespace(monotonic=lambda: next(ticks) / 1000)
    monkeypatch.setattr("seatau_harness.providers.rate_limiter.time", clock)
    limiter = RateLimiter("host", Limits(), 8)
    limiter.paused_until = readings / 1000
    asyncio.run(asyncio.wait_for(limiter.enter(1, 0), 10))
    assert limiter.traffic.in_flight == 1
