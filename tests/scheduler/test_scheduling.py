import asyncio
import itertools
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from seatau_harness.providers.admission.rate_limiter import LONGEST_PAUSE, RateLimiter
from seatau_harness.settings.calls import Limits
from support.faults import upstream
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
    assert sweep("--num-trials", 6, "--max-in-flight", 1)[0] == 0
    owners = [call.owner for call in calls()]
    first_ends = max(at for at, owner in enumerate(owners) if owner == owners[0])
    assert len(set(owners[:first_ends])) < 6


def test_tokens_are_spread_over_the_minute(sweep, provider):
    provider.behaviour = lambda call: default_reply(call, usage={"prompt_tokens": 5000})
    assert sweep("--tpm", 60 * 15_000, "--num-trials", 1)[0] == 0
    assert provider.calls[-1].time - provider.calls[0].time > 0.5


def test_concurrency_falls_then_recovers_while_refusals_keep_coming(on_both, provider):
    """The user speaks first, so the first refusals are all its model's."""
    open_calls, open_by_role, users_calls = [], Counter(), []

    async def throttle(call):
        open_calls.append(provider.in_flight)
        open_by_role[call.role] += 1
        if call.role == "user":
            users_calls.append(open_by_role["user"])
        await asyncio.sleep(0.1)
        open_by_role[call.role] -= 1
        return error(429) if call.number <= 20 or call.number % 16 == 0 else None

    provider.behaviour = throttle
    assert on_both("--num-trials", 20, "--max-retries", 0)[0] == 0
    assert max(users_calls[20:24]) <= 3 < 6 <= max(open_calls[60:])


@pytest.mark.parametrize("wait", [360.0, 1e9])
def test_a_pause_is_bounded(wait):
    limiter = RateLimiter("host", Limits(), 8)
    limiter.refused(wait)
    assert limiter.paused_until - time.monotonic() == pytest.approx(LONGEST_PAUSE, abs=5)


def test_one_models_refusal_leaves_the_others_behind_its_key_running(sweep, provider):
    provider.behaviour = lambda call: error(403) if call.model in ("judge", "agent-2") else None
    assert sweep("--agent-llm", "openai/agent-2", "--num-tasks", 8, "--max-concurrency", 2)[0] == 3
    assert Counter(statuses()) == {"scored": 5, "unscored": 3, "pending": 8}


DASHSCOPE = (
    "You exceeded your current quota, please check your plan and billing details. For details, "
    "see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"
)
THROTTLES = {
    "per day": lambda: upstream(429, "Rate limit exceeded: 1000 requests per day"),
    "dashscope": lambda: error(429, DASHSCOPE, code="insufficient_quota"),
}


@pytest.mark.parametrize("kind", THROTTLES)
def test_a_throttled_model_neither_slows_nor_stops_another(on_both, provider, kind):
    def healthy():
        return [call for call in provider.calls if call.model == "agent"]

    async def throttle(call):
        if call.model == "agent" and call.turn == 2:  # goes on only if all can be open at once
            while sum(call.turn == 2 for call in healthy()) < 4:
                await asyncio.sleep(0.01)
        return THROTTLES[kind]() if call.model == "agent-2" and len(healthy()) < 4 * 3 else None

    provider.behaviour = throttle
    flags = ("--agent-llm", "openai/agent-2", "--num-trials", 4, "--max-retries", 0)
    assert (on_both(*flags, "--max-time", 60)[0], set(statuses())) == (0, {"scored"})


ODD = {
    "guardrail": lambda: error(403, "Request blocked: prompt injection patterns detected"),
    "forbidden": lambda: error(403, "Forbidden"),
    "not found": lambda: error(404, "No endpoints found"),
    "retryable": lambda: upstream(404, "Not found", retryable=True),
    "per day": lambda: error(429, "Too many tokens per day"),
}


@pytest.mark.parametrize(("kind", "at"), [("forbidden", 1), *((kind, 5) for kind in ODD)])
def test_one_odd_request_stops_no_model(sweep, provider, kind, at):
    def odd(call):
        return ODD[kind]() if provider.calls_to("agent")[at - 1 : at] == [call] else None

    provider.behaviour = odd
    sweep("--num-trials", 4, "--max-concurrency", 2)
    failed = int(kind == "guardrail")
    assert Counter(statuses()) == Counter(scored=4 - failed, failed=failed)


def test_a_model_that_goes_mid_sweep_is_stopped_after_one_health_check(sweep, provider):
    provider.behaviour = lambda c: error(404) if c.role == "agent" and c.number > 14 else None
    status, output = sweep("--num-trials", 5, "--max-concurrency", 1)
    assert (status, Counter(statuses())) == (3, {"scored": 2, "pending": 3})
    assert "model's name" in output and len(provider.calls) == 16


def test_a_model_has_limits_of_its_own_inside_its_keys(cli, provider):
    open_calls, peaks = Counter(), Counter()

    async def count(call):
        open_calls[call.role] += 1
        peaks[call.role] = max(peaks[call.role], open_calls[call.role])
        await asyncio.sleep(0.03)
        open_calls[call.role] -= 1

    provider.behaviour = count
    Path("mine.toml").write_text('max_in_flight = 3\n[providers."openai/agent"]\nmax_in_flight = 1')
    assert cli("sweep", "mine.toml", *provider.flags())[0] == 0
    assert (peaks["agent"], provider.peak_in_flight) == (1, 3)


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
    monkeypatch.setattr("seatau_harness.providers.admission.rate_limiter.time", clock)
    limiter = RateLimiter("host", Limits(), 8)
    limiter.paused_until = readings / 1000
    asyncio.run(asyncio.wait_for(limiter.enter(1, 0), 10))
    assert limiter.traffic.in_flight == 1
