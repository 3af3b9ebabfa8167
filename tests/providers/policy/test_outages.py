"""A server that answers everything badly for a while changes no score."""

import asyncio
import itertools
import math
import os
import random

import pytest

from seatau_harness.gym import SeaTauEnv
from seatau_harness.store.schema import Snapshots
from seatau_harness.store.store import Store
from support.faults import BAD, LIKE_THE_MODELS_OWN, Outage, shared_cache_is_full, upstream
from support.server import Provider, completion, default_reply, error
from support.sweeps import calls, episodes, results, statuses

EIGHT = ("--num-trials", 8, "--max-concurrency", 4, "--max-retries", 1)


def endings():
    return {(episode.status, episode.termination_reason) for episode in episodes()}


ALL_WELL = {("scored", "user_stop")}


@pytest.mark.parametrize("kind", ["null choices", "cold start", "shared cache", "malformed"])
def test_an_outage_of_the_agents_server_ends_no_episode(on_both, provider, kind):
    provider.behaviour = Outage(BAD[kind], requests=10)
    status, output = on_both(*EIGHT)
    assert (status, endings()) == (0, ALL_WELL)
    assert "is down" in output and "answers again" in output
    assert not any(call.fault for call in calls() if call.owner != "failed")


@pytest.mark.parametrize(("role", "kind"), [("user", "empty"), ("judge", "filtered prompt")])
def test_an_outage_of_the_users_or_the_judges_server_ends_no_episode(sweep, provider, role, kind):
    provider.behaviour = Outage(BAD[kind], role, start=3, requests=9)
    assert (sweep(*EIGHT, "--task-ids", 1)[0], endings()) == (0, ALL_WELL)
    assert {call.draw for call in calls()} == {0}  # so no seed has moved on


def test_an_outage_that_hits_episodes_one_at_a_time_ends_none(sweep, provider):
    provider.behaviour = Outage(BAD["empty"], start=4, requests=4)
    assert (sweep("--num-trials", 3, "--max-concurrency", 1)[0], endings()) == (0, ALL_WELL)


@pytest.mark.parametrize("kind", ["empty", "shared cache"])
def test_an_outage_from_the_start_ends_no_episode(sweep, provider, kind):
    provider.behaviour = Outage(BAD[kind], start=0, requests=6)
    assert (sweep(*EIGHT)[0], endings()) == (0, ALL_WELL)


def test_an_outage_ends_no_episode_on_workers(sweep, provider):
    provider.behaviour = Outage(BAD["filtered reply"])
    status, output = sweep(*EIGHT, "--workers", 2)
    assert (status, endings(), "is down" in output) == (0, ALL_WELL, True)


def test_an_outage_ends_no_episode_in_the_gym(starter, provider):
    provider.behaviour = Outage(BAD["empty"], start=2, requests=4)
    options = {"data": starter, "domain": "retail", "api_base": provider.url, "retry_delay": 0.01}
    with SeaTauEnv(**options, plays="user", agent_llm="openai/agent", preflight=False) as env:
        env.reset()
        env.step("Please add these up.")
        observation, _, terminated, *_ = env.step("Is that all?")
    assert ("five" in observation, terminated, provider.behaviour.seen) == (True, False, 8)


def test_the_cost_of_an_outage_and_its_health_checks_is_stored(sweep, provider):
    priced = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.01}
    outage = Outage(lambda: completion("", usage=priced))
    provider.behaviour = lambda call: outage(call) or default_reply(call, usage=priced)
    assert sweep(*EIGHT)[0] == 0
    with Store("s.db") as store:
        spent = sum(role.cost for role in store.spending("default").values())
    assert spent == pytest.approx(0.01 * len(provider.calls))


@pytest.mark.parametrize("kind", ["empty", "filtered prompt", "shared cache"])
def test_true_faults_of_many_episodes_at_once_still_score_zero(sweep, provider, kind):
    provider.behaviour = lambda c: BAD[kind]() if (c.role, c.turn) == ("agent", 2) else None
    status, output = sweep(*EIGHT)
    assert (status, "is down" in output) == (0, False)
    assert {(episode.reward, episode.fault.role) for episode in episodes()} == {(0, "agent")}


def test_a_model_that_often_fails_gets_no_second_chance(sweep, provider):
    chance, was_empty_at_first = random.Random(1), {}

    def often_empty(call):
        if (call.role, call.turn) != ("agent", 1):
            return None
        is_empty = chance.random() < 0.5
        was_empty_at_first.setdefault(call.body["seed"], is_empty)  # a retest may ask again
        return completion("") if is_empty else None

    provider.behaviour = often_empty
    assert sweep("--num-trials", 30, "--max-concurrency", 8)[0] == 0
    assert {e.plan.seed: bool(e.fault) for e in episodes()} == was_empty_at_first


def test_a_model_that_never_gives_a_usable_reply_scores_zero(sweep, provider, short_holds):
    provider.behaviour = lambda call: completion("") if call.role == "agent" else None
    assert (sweep(*EIGHT)[0], endings()) == (0, {("scored", "too_many_errors")})


def test_requests_that_fill_a_shared_cache_only_together_are_sent_apart(sweep, provider):
    long_ones = set()

    async def one_long_request_fits(call):
        if (call.role, call.turn) != ("agent", 2):
            return None
        long_ones.add(call.number)
        is_crowded = len(long_ones) > 1
        await asyncio.sleep(0.03)
        is_crowded |= len(long_ones) > 1
        long_ones.remove(call.number)
        return shared_cache_is_full() if is_crowded else None

    provider.behaviour = one_long_request_fits
    status, _ = sweep("--num-trials", 8)
    assert (status, endings()) == (0, ALL_WELL)
    assert sum(call.turn == 2 for call in provider.calls_to("agent")) > 8


def test_a_server_that_dies_after_the_preflight_drains_no_queue(on_both, provider):
    def die(call):
        if call.role == "agent" and "seed" in call.body:
            dead.append(call)
        if call.role == "agent" and dead:
            call.request.transport.abort()
            return error(500)
        return None

    dead = []
    provider.behaviour = die
    flags = ("--num-trials", 12, "--max-concurrency", 4, "--max-retries", 0)
    status, output = on_both(*flags, "--preflight", "--max-wait", 1)
    assert (status, set(statuses())) == (3, {"pending"})
    assert output.index("is down") < output.index("--max-wait")
    provider.behaviour = None
    assert (on_both(*flags)[0], endings()) == (0, ALL_WELL)


def test_the_dashboard_shows_an_outage_which_outlasts_the_retries(sweep, provider, monkeypatch):
    def states():
        with Store("s.db") as store:
            return [row["state"] for row in store.body(Snapshots, "default")["endpoints"]]

    def until_it_shows():
        if any(state.startswith("down") for state in states()):
            outage.seconds = 0.5
        return error(503)

    monkeypatch.setattr("seatau_harness.providers.policy.health.SHORTEST_HOLD", 0.1)
    provider.behaviour = outage = Outage(until_it_shows, start=4, seconds=math.inf)
    assert (sweep(*EIGHT, "--max-wait", 30)[0], endings()) == (0, ALL_WELL)


def test_with_no_queue_a_lasting_outage_leaves_failures_and_no_zero(sweep, provider, monkeypatch):
    monkeypatch.setattr("seatau_harness.providers.policy.health.SHORTEST_HOLD", 0.1)
    provider.behaviour = Outage(BAD["empty"], start=4, seconds=math.inf)
    status, output = sweep("--num-trials", 4, "--max-retries", 0)
    assert (status, set(statuses())) == (3, {"failed"})
    assert "The server is down" in output


STOPPING = {
    "gone": lambda: error(404, "The model does not exist"),
    "bad key": lambda: error(401),
    "throttled": lambda: upstream(429, "Too many requests per day"),
}


def a_flawed_model(call):
    """Its replies depend on the seed, and some are its own faults."""
    seed = call.body.get("seed")
    if call.role == "agent" and call.turn == 2:
        flaws = [BAD["empty"], BAD["overflow"], BAD["malformed"], *[None] * 5]
        flaw = flaws[seed % len(flaws)]
        return flaw() if flaw else completion(f"The sum is five. Your ticket is {seed}.")
    return None


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEATAU_TEST_SEEDS", "3"))))
def test_after_one_resume_outages_have_changed_nothing(cli, seed, monkeypatch):
    def run(store, outages):
        def behaviour(call):
            responses = [outage(call) for outage in outages]
            return next((one for one in responses if one is not None), a_flawed_model(call))

        with Provider(behaviour, latency=0.002) as provider:
            flags = ("--task-ids", 0, 1, "--num-trials", 6, "--max-concurrency", concurrency)
            transport = ("--transport", "litellm" if seed % 8 == 7 else "auto")
            patience = ("--max-retries", chance.randrange(3), "--max-wait", 2, "--preflight")
            return cli("sweep", *provider.flags(), *flags, *transport, *patience, "--store", store)

    monkeypatch.setattr("seatau_harness.providers.policy.health.SHORTEST_HOLD", 0.5)
    chance, concurrency = random.Random(seed), [6, 3, 12, 4][seed % 4]
    kinds = [*BAD.values(), *LIKE_THE_MODELS_OWN.values(), *STOPPING.values()]
    roles = itertools.islice(itertools.cycle(["agent", "user", "agent", "judge"]), seed, seed + 3)
    outages = [
        Outage(chance.choice(kinds), role, chance.randrange(2, 6 if role == "judge" else 30))
        for role in roles
    ]
    for outage in outages:
        outage.requests = concurrency + chance.randrange(4, 7)
    assert run("calm.db", [])[0] == 0
    run("stormy.db", outages)
    assert run("stormy.db", [])[0] == 0
    assert any(outage.began for outage in outages)
    assert results("stormy.db") == results("calm.db")
    assert len({ending for _, ending, *_ in results("calm.db").values()}) > 1
