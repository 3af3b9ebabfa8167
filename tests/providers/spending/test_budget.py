"""With no `max_tokens`, the bill stays within the budget, and no reply that it cut is scored."""

import json
import os
import random
from dataclasses import replace

import psutil
import pytest
from aiohttp import web

from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent
from support.forked import Command
from support.server import USAGE, completion, default_reply, error
from support.sweeps import calls, episodes, results

SEEDS = range(int(os.environ.get("SEATAU_TEST_SEEDS", "3")))
CUT = "The reply breaks o"


def limit_of(call):
    return call.body.get("max_tokens") or call.body.get("max_completion_tokens")


def priced(agent=(1, 10)):
    prices = {"user": (0, 0), "judge": (0, 0)} | ({"agent": agent} if agent else {})
    table = {f"openai/{role}": {"input": i, "output": o} for role, (i, o) in prices.items()}
    return "--prices", json.dumps(table)


def spent():
    with Store("s.db") as store:
        return Spent.sum(store.spending("default").values())


class Billing:
    """An agent that keeps to a limit on its replies, and is billed when a request arrives."""

    def __init__(self, length, price=(1, 10), *, reports=False, cut_reason="length"):
        self.dollars, self.calls = 0.0, 0
        self._length, self._price, self._reports, self._reason = length, price, reports, cut_reason

    def __call__(self, call):
        if call.role != "agent":
            return None
        self.calls += 1
        wanted = self._length(self.calls)
        prompt, reply = len(json.dumps(call.body)) // 4, min(wanted, limit_of(call) or wanted)
        self.dollars += (cost := (prompt * self._price[0] + reply * self._price[1]) / 1e6)
        usage = {"prompt_tokens": prompt, "completion_tokens": reply}
        usage |= {"cost": cost} if self._reports else {}
        if reply < wanted:
            return completion(CUT, finish_reason=self._reason, usage=usage)
        return default_reply(call, usage=usage)


@pytest.mark.usefixtures("cli")
@pytest.mark.parametrize("seed", SEEDS)
def test_the_bill_stays_within_the_budget_whatever_happens(provider, seed):
    draw = random.Random(seed)
    price = draw.choice([0, 0.2, 3]), draw.choice([3, 15, 75])
    is_listed, workers = draw.random() < 0.5, draw.choice([1, 1, 2])
    longest, long_after = draw.choice([4000, 32_000, 128_000]), draw.choice([0, 5, 40])
    long_share, failing = draw.choice([0.1, 1]), draw.choice([0, 0.3])
    budget, kills = draw.choice([0.3, 1, 3]), draw.choice([0, 1, 3])
    billing = Billing(
        lambda number: longest if number > long_after and draw.random() < long_share else 20,
        price,
        reports=not is_listed or draw.random() < 0.5,
        cut_reason=draw.choice(["length", "stop"]),
    )

    def behaviour(call):
        response = billing(call)
        if not response or draw.random() >= failing:
            return response
        failed = {"error": {"code": 502, "message": "It broke."}, "usage": response["usage"]}
        is_cut_off = billing.calls > 1 and draw.random() < 0.5
        return web.Response(text='{"id": "1", "cho') if is_cut_off else failed

    provider.behaviour, provider.latency = behaviour, 0.01
    words = ["sweep", *provider.flags(), *priced(price if is_listed else None), "--budget", budget]
    words += ["--num-tasks", 1, "--num-trials", 24, "--workers", workers]
    for _ in range(kills):
        with Command(*words) as run:
            at, process = billing.calls + draw.randint(2, 12), psutil.Process(run.pid)
            run.wait_until(lambda at=at, p=process: billing.calls >= at or not p.is_running())
            if workers > 1 and draw.random() < 0.5 and process.is_running():
                for child in process.children()[-1:]:
                    child.kill()
                run.finish()
    status, output = Command(*words).finish()
    print(f"BILLED {billing.dollars / budget:.4f}")
    assert status == 0 or "Raise --budget" in output, output
    assert 0 < billing.dollars <= 1.02 * budget
    assert billing.dollars <= spent().cost + spent().reserved + 1e-6
    assert CUT not in str(results())


@pytest.mark.parametrize("reason", ["length", "stop"])
def test_a_cut_reply_is_paid_for_and_asked_for_again(on_both, provider, reason):
    provider.behaviour = billing = Billing(lambda number: 9000, cut_reason=reason)
    status, output = on_both(*priced(), "--budget", 1)
    assert status == 0 and "asked for again" in output
    assert spent().cost == pytest.approx(billing.dollars) and not spent().reserved
    assert [call.fault for call in calls() if call.fault] == ["cut"] * 2  # the first is the test
    assert on_both("--name", "free", "--no-cache")[0] == 0
    assert results() == results(name="free")
    digests = [[c.digest for c in calls(name=n) if not c.fault] for n in ("default", "free")]
    assert digests[0] == digests[1]


def test_no_limit_is_sent_without_a_budget_or_with_an_ample_one(sweep, provider):
    assert sweep(*priced())[0] == 0
    assert sweep(*priced(), "--budget", 10_000, "--name", "rich", "--no-cache")[0] == 0
    assert len(provider.calls) == 12 and not any(map(limit_of, provider.calls))


def test_the_call_that_shows_a_price_is_as_short_as_can_be(sweep, provider):
    provider.behaviour = billing = Billing(lambda number: 128_000, reports=True)
    assert sweep(*priced(None), "--budget", 1, "--num-trials", 8)[0] == 3
    assert limit_of(provider.calls_to("agent")[0]) == 16 and billing.dollars <= 1
    before = billing.dollars
    assert sweep(*priced(None), "--budget", 1, "--num-trials", 8)[0] == 3
    assert billing.dollars == before  # the next run knows that what is left buys no whole reply


@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 2048]",
        "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens'.",
    ],
)
def test_a_refusal_of_the_limit_is_nobodys_fault(on_both, provider, refusal):
    provider.behaviour = lambda call: error(400, refusal) if "max_tokens" in call.body else None
    assert on_both(*priced(), "--budget", 1)[0] == 0
    assert [episode.termination_reason for episode in episodes()] == ["user_stop"]
    assert any("max_tokens" in call.body for call in provider.calls) and not spent().reserved


def test_an_agents_own_overflow_and_its_servers_own_limit_still_count(sweep, provider):
    def behaviour(call):
        if call.role == "agent" and call.turn == 0:
            return default_reply(call, finish_reason="length")
        return error(400, "The context length is exceeded.") if call.turn == 2 else None

    provider.behaviour = lambda call: behaviour(call) if call.role == "agent" else None
    assert sweep(*priced(), "--budget", 1)[0] == sweep("--name", "free", "--no-cache")[0] == 0
    assert results() == results(name="free")
    assert episodes()[0].termination_reason == "context_window_exceeded"


def test_a_model_that_thinks_by_the_limit_is_given_none(sweep, provider):
    model = "openrouter/anthropic/claude-agent"
    provider.behaviour = lambda call: default_reply(call, usage=USAGE | {"cost": 1e-4})
    flags = "--agent-llm", model, "--only", model, "--agent-llm-args", '{"reasoning_effort": "low"}'
    assert sweep(*flags, "--budget", 5)[0] == 0
    assert [limit_of(call) for call in provider.calls_to("agent")] == [16, None, None, None]


def test_a_server_that_ignores_limits_is_found_out_before_its_replies_turn_long(sweep, provider):
    billing = Billing(lambda number: 20 if number < 6 else 32_000)
    provider.behaviour = lambda call: billing(
        replace(call, body=call.body | {"max_tokens": None, "max_completion_tokens": None})
    )
    provider.latency = 0.01
    flags = *priced(), "--budget", 1, "--num-trials", 20
    status, output = sweep(*flags)
    assert status == 3 and "does not keep to max_tokens" in output
    assert sweep(*flags)[0] == 3 and 0.3 < billing.dollars <= 1


def test_shards_share_the_budget(sweep, provider):
    provider.behaviour = billing = Billing(lambda number: 1000)
    for part in 1, 2:
        flags = "--shard", f"{part}/2", "--store", f"{part}.db", "--num-tasks", 2
        status, output = sweep(*priced(), *flags, "--num-trials", 20, "--budget", 0.4)
        assert status == 3 and "$0.2 (this shard's part of $0.4)" in output
    assert 0.3 < billing.dollars <= 0.4


def test_claudes_cache_reads_do_not_count_against_its_tokens_a_minute(sweep, provider):
    usage = {"input_tokens": 5, "output_tokens": 5, "cache_read_input_tokens": 10**7}
    reply = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": usage}
    reply |= {"content": [{"type": "text", "text": "Yes."}], "stop_reason": "end_turn"}
    provider.behaviour = lambda call: reply if "system" in call.body else None
    model = "anthropic/claude-opus-4-5"
    # If they counted, the second call would wait a minute.
    assert sweep("--agent-llm", model, "--only", model, "--tpm", 10**7, "--max-time", 40)[0] == 0
