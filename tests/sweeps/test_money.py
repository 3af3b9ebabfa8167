import json

import pytest

from seatau_harness.store.store import Store
from support.server import USAGE, default_reply
from support.sweeps import calls, statuses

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
