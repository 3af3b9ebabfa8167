import asyncio
import itertools
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from seatau_harness.providers.spending.implied_price import ImpliedPrice
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent
from support.server import PRICES, USAGE, costing, default_reply
from support.sweeps import calls

UNLISTED = ("--agent-llm", "openrouter/agent", "--only", "openrouter/agent")
UNLISTED += ("--agent-llm-args", '{"max_tokens": 2000}')
DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 4},
}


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
        reply = min(reply, call.body["max_tokens"])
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
        status, output = sweep("--num-trials", 20, "--budget", 1.5, *PRICES)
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
    assert implied.most_cost(prompt, 8000) >= cost * (1 - 1e-4)
