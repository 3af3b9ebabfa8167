import asyncio
import itertools
import json
import random
import re
from statistics import fmean

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.metrics.power import Tasks, smallest_gap
from seatau_harness.providers.spending.implied_price import ImpliedPrice
from seatau_harness.results.tables.batches import read_tables
from seatau_harness.store.records import Spent
from seatau_harness.store.store import Store
from support.server import ONE_CELL, USAGE, default_reply
from support.sweeps import calls, episodes, statuses

UNLISTED = ("--agent-llm", "openrouter/agent", "--only", "openrouter/agent")
UNLISTED += ("--agent-llm-args", '{"max_tokens": 2000}')
PRICE = {"input": 10, "output": 100, "cached_input": 1}
PRICES = ("--prices", json.dumps({f"openai/{role}": PRICE for role in ("agent", "user", "judge")}))
DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 4},
}


def costing(cost):
    return lambda call: default_reply(call, usage=USAGE | {"cost": cost})


def test_cost_is_the_providers_then_the_users_then_the_tables_then_unknown(on_both, provider):
    def first_cost(name, *flags):
        status, output = on_both("--name", name, "--no-cache", *flags)
        assert status == 0
        return calls(name=name)[0], output

    provider.behaviour = costing(0.5)
    assert first_cost("reported", *PRICES)[0].cost == 0.5
    provider.behaviour = lambda call: default_reply(call, usage=USAGE | DETAILS)
    call, _ = first_cost("given", *PRICES)
    assert call.cost == pytest.approx((40 * 10 + 60 * 1 + 10 * 100) / 1e6)
    assert (call.cached_tokens, call.reasoning_tokens) == (60, 4)
    call, output = first_cost("unknown")
    assert call.cost is None and "cost unknown" in output
    call, _ = first_cost("listed", "--user-llm", "openai/gpt-4.1", "--max-steps", 1)
    assert call.cost == pytest.approx((40 * 2 + 60 * 0.5 + 10 * 8) / 1e6)


@pytest.mark.parametrize("preflight", ["--preflight", "--no-preflight"])
def test_a_budget_with_an_unknown_price_is_refused(on_both, provider, preflight):
    status, output = on_both("--budget", 5, "--num-trials", 20, preflight)
    assert status == 2 and "no known price" in output
    assert len(provider.calls) <= 2


def test_the_budget_holds_with_calls_in_flight_and_across_resumes(sweep, provider):
    provider.behaviour, provider.latency = costing(0.01), 0.01
    for budget in (0.5, 0.5, 1.0):
        status, output = sweep("--num-trials", 40, "--budget", budget)
        assert status == 3 and "Raise --budget" in output
        assert budget * 0.9 <= len(provider.calls) * 0.01 <= budget + 1e-9
    assert sweep("--num-trials", 40, "--budget", 3)[0] == 0
    with Store("s.db") as store:
        assert sum(spent.cost for spent in store.spending("default").values()) == pytest.approx(2.4)


def test_a_budget_of_nothing_buys_nothing(sweep, provider):
    assert (sweep("--budget", 0)[0], provider.calls) == (3, [])


def test_a_dry_run_calls_nothing_and_then_projects_from_what_is_done(sweep, provider, tmp_path):
    status, output = sweep("--dry-run", "--num-trials", 10, *PRICES)
    assert (status, provider.calls, list(tmp_path.iterdir())) == (0, [], [])
    assert "0 done, 10 to run" in output and "like no finished one" in output
    provider.behaviour = costing(0.25)
    assert sweep("--num-trials", 2)[0] == 0
    status, output = sweep("--dry-run", "--num-trials", 10)
    assert "2 done, 8 to run" in output and "2 finished episodes" in output
    assert "$12.00" in output and "Spent so far: $3.00" in output
    assert len(statuses()) == 2


@pytest.mark.parametrize("priced", [True, False])
def test_a_cheap_preflight_does_not_open_the_floodgates(sweep, provider, priced):
    def long_replies(call):
        tokens = 2 if "word OK" in call.messages[0]["content"] else 6000
        reported = {} if priced else {"cost": tokens / 10_000}
        return default_reply(call, usage=USAGE | {"completion_tokens": tokens} | reported)

    provider.behaviour, provider.latency = long_replies, 0.02
    assert (
        sweep("--preflight", "--num-trials", 64, "--budget", 5, *(PRICES if priced else ()))[0] == 3
    )
    assert 4 < sum(call.cost for call in calls()) <= 5


def test_calls_that_time_out_count_against_the_budget(sweep, provider):
    provider.latency = 60
    status, output = sweep("--budget", 0.3, "--request-timeout", 0.2, *PRICES)
    assert status == 3 and "Raise --budget" in output
    assert len(provider.calls) <= 2


class Bill:
    """An OpenRouter model with no listed price: $1 and $50 for a million tokens in and out."""

    def __init__(self, is_long=lambda call: False, respond=default_reply):
        self.dollars, self._is_long, self._respond = 0.0, is_long, respond

    def __call__(self, call):
        if call.role != "agent":
            return default_reply(call, usage=USAGE | {"cost": 0})
        prompt, reply = len(json.dumps(call.body)) // 4, 2000 if self._is_long(call) else 20
        self.dollars += (cost := (prompt + 50 * reply) / 1e6)
        usage = {"prompt_tokens": prompt, "completion_tokens": reply, "cost": cost}
        return self._respond(call, usage=usage)


def spent():
    with Store("s.db") as store:
        return Spent.sum(store.spending("default").values())


def run_twice(sweep, *flags, first=()):
    for more in first, ():
        status, output = sweep(*UNLISTED, "--num-trials", 100, "--budget", 1, *flags, *more)
        assert status == 3 and "Raise --budget" in output
    return output


@pytest.mark.parametrize("workers", [1, 2])
def test_the_budget_holds_when_an_unlisted_models_replies_turn_long(sweep, provider, workers):
    provider.behaviour = bill = Bill(is_long=lambda call: call.number > 150)
    provider.latency = 0.01
    run_twice(sweep, first=("--workers", workers))
    assert 0.8 < bill.dollars <= 1
    assert spent().cost == pytest.approx(bill.dollars)


@pytest.mark.parametrize("status", [200, 502])
def test_failures_that_report_a_cost_are_stored_and_counted(sweep, provider, status):
    def respond(call, usage):
        body = {"error": {"code": 502, "message": "The host failed."}, "usage": usage}
        if next(is_failing):
            failures.append(call)
            return web.json_response(body, status=status)
        return default_reply(call, usage=usage)

    is_failing, failures = itertools.cycle([True, False]), []
    provider.behaviour = bill = Bill(is_long=lambda call: True, respond=respond)
    output = run_twice(sweep)
    assert 0.8 < bill.dollars <= 1
    assert spent().cost == sum(call.cost for call in calls()) == pytest.approx(bill.dollars)
    assert spent().failed_calls == len(failures) > 3 and not spent().reserved
    assert f"${bill.dollars:.4f} is spent" in output


def test_timeouts_are_not_forgotten_by_the_next_run(sweep, provider):
    async def never(call, usage):
        await asyncio.sleep(60)

    provider.behaviour = bill = Bill(is_long=lambda call: True, respond=never)
    prices = json.dumps({UNLISTED[1]: {"input": 1, "output": 50}})
    output = run_twice(sweep, "--prices", prices, "--request-timeout", 0.2, "--num-trials", 4)
    assert 0.8 < bill.dollars <= spent().reserved <= 1
    assert spent().cost == 0 and "calls of unknown cost may add" in output


def test_timeouts_of_a_model_that_could_cost_anything_stop_the_sweep(sweep, provider):
    provider.latency = 60
    status, output = sweep("--budget", 5, "--request-timeout", 0.1)
    assert status == 2 and "no known price" in output and len(provider.calls) <= 3


def test_a_later_budget_says_which_calls_it_leaves_out(sweep, provider):
    assert sweep("--num-trials", 1)[0] == 0
    unpriced = len(provider.calls)
    status, output = sweep("--num-trials", 2, "--budget", 1, *PRICES)
    assert status == 0 and f"leaves out {unpriced} calls of unknown cost" in output


def test_replies_without_usage_count_in_every_run(sweep, provider):
    provider.behaviour = lambda call: default_reply(call, usage=None)
    counts = []
    for _ in range(2):
        status, output = sweep("--num-trials", 20, "--budget", 1, *PRICES)
        assert status == 3 and "leaves out" not in output
        counts.append(len(provider.calls))
    assert counts[0] > 3 and counts[1] <= counts[0] + 1


@given(
    prices=st.tuples(st.floats(0, 20), st.floats(0.1, 200)),
    seen=st.lists(st.tuples(st.integers(10, 20_000), st.integers(1, 500)), min_size=1, max_size=20),
)
def test_reported_costs_bound_a_reply_of_any_length(prices, seen):
    implied = ImpliedPrice()
    for prompt, reply in seen:
        implied.add(prompt, 0, reply, prompt * prices[0] + reply * prices[1])
    prompt = seen[-1][0]
    cost = prompt * prices[0] + 8000 * prices[1]
    assert implied.most_cost(prompt, 8000, is_cautious=True) >= cost * (1 - 1e-4)


def forecast(cli, *flags, model="anthropic/claude-opus-4-5"):
    """The agent's calls, its cost with and without caching, and all that was printed."""
    status, output = cli("sweep", *ONE_CELL, "--agent-llm", model, "--dry-run", *flags)
    assert status == 0
    row = next(line for line in output.splitlines() if line.startswith(" agent ")).split()
    return *(float(row[n].strip("$").replace(",", "")) for n in (2, -2, -1)), " ".join(
        output.split()
    )


def test_a_dry_run_knows_of_caching_tiers_and_limits(cli):
    count, cost, uncached, _ = forecast(cli)
    assert 2 < uncached / cost < 8
    assert forecast(cli, "--no-prompt-cache")[1:3] == (uncached, uncached)
    assert forecast(cli, "--max-steps", 10)[0] == pytest.approx(count * 5 / 19)
    capped = forecast(cli, "--agent-llm-args", '{"max_tokens": 50}')[1]
    assert cost - capped == pytest.approx(count * 100 * 25e-6, abs=0.011)
    _, usual, uncached, _ = forecast(cli, model="openai/gpt-5-mini")
    assert usual < uncached / 1.5
    flex = forecast(cli, "--service-tier", "flex", model="openai/gpt-5-mini")[1]
    assert flex == pytest.approx(usual / 2, rel=0.01)
    output = forecast(cli, "--agent-llm-args", '{"max_tokens": 1150}')[3]
    ceiling = float(re.search(r"every reply, the agent \S+ costs \$([\d.]+\d)", output)[1])
    assert ceiling - cost == pytest.approx(count * 1000 * 25e-6, abs=0.011)


def test_a_dry_run_calls_cached_only_what_was_played_under_its_rules(sweep):
    assert sweep()[0] == 0
    assert "1 are in the cache" in sweep("--dry-run", "--name", "b")[1]
    assert "in the cache" not in sweep("--dry-run", "--name", "b", "--max-steps", 3)[1]


def test_a_dry_run_prices_a_pilot_on_the_present_terms(sweep, provider, cli):
    usage = {"prompt_tokens": 100_000, "completion_tokens": 0}
    provider.behaviour = lambda call: default_reply(call, usage=usage)
    model, prices = "openrouter/claude-agent", {"input": 10, "output": 10}
    flags = [model if flag == "openai/agent" else flag for flag in provider.flags()]
    flags += ["--num-tasks", 1, "--prices", json.dumps({model: prices})]
    assert cli("sweep", *flags, "--name", "pilot", "--no-prompt-cache")[0] == 0
    found = forecast(
        cli,
        *(flag for flag in flags if flag not in ("--agent-llm", model)),
        "--num-trials",
        10,
        "--seed",
        1,
        model=model,
    )
    assert found[:3] == (30, 3, 30) and "1 finished episodes" in found[3]


def test_a_dry_run_gives_the_detectable_gap_assumed_or_from_a_pilot(cli):
    flags = ("--agent-llm", "scripted/fallible", "--scenarios", "english", "l2_interaction")
    flags += ("--languages", "th", "--no-report", "--num-trials", 1)
    output = " ".join(cli("sweep", "demo", *flags, "--dry-run", "--num-trials", 5)[1].split())
    tasks = int(re.search(r"corrected \S+ airline (\d+)", output)[1])
    assert f"airline {tasks} {100 * smallest_gap(Tasks(), [tasks], 5):.1f} 3" in output
    assert "Assumed: English passes 50%" in output
    assert cli("sweep", "demo", *flags, "--name", "pilot")[0] == 0
    english = [e.reward for e in episodes("seatau.db", "pilot") if e.scenario == "english"]
    output = " ".join(cli("sweep", "demo", *flags, "--dry-run", "--num-trials", 5)[1].split())
    assert f"pilot of {len(english)} tasks: English passes {fmean(english):.0%}" in output
    assert "smallest gap" not in cli("sweep", "demo", "--scenarios", "english", "--dry-run")[1]


def test_reasoning_is_stored_once_and_comes_back_whole(sweep, provider, cli):
    thought = random.Random(0).randbytes(20_000).hex() + 'ไทย "\0'
    carried = {"reasoning": thought, "reasoning_details": [{"type": "text", "text": thought}]}
    provider.behaviour = lambda call: default_reply(call, message=carried)
    assert sweep()[0] == 0
    assert all(len(call.body) < 0.65 * len(thought) for call in calls())
    assert sweep("--name", "b")[0] == 0 and len(provider.calls) == 6
    for reply in read_tables("s.db", tables="calls")["calls"]["reply"].to_pylist():
        assert carried.items() <= json.loads(reply).items()


def test_an_exports_batches_are_bounded_in_bytes(sweep, provider, monkeypatch):
    monkeypatch.setattr("seatau_harness.results.tables.calls.BYTES_A_BATCH", 100_000)
    provider.behaviour = lambda call: default_reply(call, message={"reasoning": "So. " * 10_000})
    assert sweep("--num-trials", 2)[0] == 0
    table = read_tables("s.db", tables="calls")["calls"]
    assert [len(batch) for batch in table.to_batches()] == [3] * 4
