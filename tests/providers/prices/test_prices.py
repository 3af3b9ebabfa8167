"""A call costs what the table says for the tier, the cache and the length that are reported."""

import json
from datetime import datetime

import pytest

from seatau_harness.providers.prices import catalog
from seatau_harness.providers.responses.usage import read_usage
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from support.server import completion, error
from support.sweeps import calls

MINI = ("--user-llm", "openai/gpt-5-mini")
STANDARD = (100 * 0.25 + 10 * 2) / 1e6


def route_of(model, **settings):
    return resolve("agent", Model(model=model), CallSettings.parse(settings))


def cost(route, prompt, tier=None, thought=0, **details):
    usage = {"prompt_tokens": prompt, "completion_tokens": 1000, "prompt_tokens_details": details}
    usage["completion_tokens_details"] = {"reasoning_tokens": thought}
    return read_usage(route, {"usage": usage, "service_tier": tier}).cost * 1e6


@pytest.mark.parametrize(
    ("model", "prompt", "reported", "expected"),
    [
        ("gpt-5-mini", 2000, {"tier": "default"}, 2000 * 0.25 + 1000 * 2),
        ("gpt-5-mini", 2000, {"tier": "flex", "cached_tokens": 1000}, 125 + 12.5 + 1000 * 1),
        ("gpt-5-mini", 2000, {"tier": "priority"}, 2000 * 0.45 + 1000 * 3.6),
        ("gpt-5-mini", 2000, {"tier": "fast"}, 2000 * 0.45 + 1000 * 3.6),
        ("gpt-5.6", 2000, {"cached_tokens": 1500, "cache_write_tokens": 400}, 33_750),
        ("gpt-5.6", 272_000, {}, 272_000 * 5 + 1000 * 30),
        ("gpt-5.6", 272_001, {"tier": "flex"}, 272_001 * 5 + 1000 * 22.5),
        ("gemini/gemini-2.5-pro", 300_000, {}, 300_000 * 2.5 + 1000 * 15),
        ("dashscope/qwen-flash", 256_000, {}, 256_000 * 0.05 + 1000 * 0.4),
        ("dashscope/qwen-flash", 256_001, {}, 256_001 * 0.25 + 1000 * 2),
        ("dashscope/qwen-turbo", 2000, {"thought": 600}, 2000 * 0.05 + 400 * 0.2 + 600 * 0.5),
        (
            "anthropic/claude-opus-4-5",
            2000,
            {
                "cache_creation_tokens": 2000,
                "cache_creation_token_details": {"ephemeral_1h_input_tokens": 500},
            },
            1500 * 6.25 + 500 * 10 + 1000 * 25,
        ),
    ],
)  # fmt: skip
def test_a_call_is_priced_from_the_table(model, prompt, reported, expected):
    assert cost(route_of(model), prompt, **reported) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "args", "served", "factor"),
    [
        ("anthropic/claude-opus-5", {"speed": "fast"}, {}, 2),
        ("anthropic/claude-opus-5", {"speed": "fast"}, {"speed": "standard"}, 1),
        ("anthropic/claude-opus-5", {}, {"speed": "fast", "inference_geo": "us"}, 2.2),
        ("vertex_ai/gemini-3.5-flash", {"vertex_location": "europe-west4"}, {}, 1.1),
        ("vertex_ai/gemini-3.5-flash", {"vertex_location": "global"}, {}, 1),
        ("openai/gpt-5.6", {"api_base": "https://eu.api.openai.com/v1"}, {}, 1.1),
    ],
)
def test_speed_and_region_multiply_the_listed_price(model, args, served, factor):
    route = resolve("agent", Model(model=model, args=args), CallSettings())
    facts = catalog.facts_about(route.provider, route.bare_model)
    listed = 100 * facts["input_cost_per_token"] + 10 * facts["output_cost_per_token"]
    usage = {"prompt_tokens": 100, "completion_tokens": 10} | served
    assert read_usage(route, {"usage": usage}).cost == pytest.approx(listed * factor)


@pytest.mark.parametrize(
    ("moment", "factor"),
    [
        ("2026-12-30T00:59Z", 0.5),
        ("2026-12-30T01:00Z", 1),
        ("2026-12-30T09:59Z", 1),
        ("2026-12-30T23:59Z", 0.5),
        ("2026-12-27T02:00Z", 0.5),  # a Sunday
    ],
)
def test_deepseek_is_cheaper_off_peak(moment, factor):
    tariff = route_of("deepseek/deepseek-v4-pro").billing.tariff
    rates = tariff.rates_at(datetime.fromisoformat(moment), None, 100)
    assert rates.output == pytest.approx(tariff.rates().output * factor)


@pytest.mark.parametrize(
    ("more", "prompt", "reply"),
    [
        ({"total_tokens": 610, "completion_tokens_details": {"reasoning_tokens": 500}}, 100, 510),
        ({"total_tokens": 115, "completion_tokens_details": {"reasoning_tokens": 5}}, 100, 15),
        ({"total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 5}}, 100, 10),
        ({"completion_tokens_details": {"reasoning_tokens": 500}}, 100, 510),
        ({"total_tokens": 610}, 100, 510),
        ({"total_tokens": 610, "cache_read_input_tokens": 500}, 600, 10),
    ],
)
def test_tokens_are_counted_wherever_the_totals_show_them(more, prompt, reply):
    usage = {"prompt_tokens": 100, "completion_tokens": 10} | more
    read = read_usage(route_of("gpt-5-mini"), {"usage": usage})
    assert (read.prompt_tokens, read.completion_tokens) == (prompt, reply)


@pytest.mark.parametrize("model", ["openai/user", "xai/user"])
def test_xais_reasoning_and_ticks_are_stored(sweep, provider, model):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 610}
    usage |= {"completion_tokens_details": {"reasoning_tokens": 500}, "cost_in_usd_ticks": 10**8}
    provider.behaviour = lambda call: completion("###STOP###", usage=usage)
    assert sweep("--user-llm", model)[0] == 0
    assert (calls()[0].completion_tokens, calls()[0].cost) == (510, 0.01)


def test_a_given_price_has_claudes_ratios_unless_it_says_otherwise():
    def priced(model, **more):
        route = route_of(model, prices={model: {"input": 10, "output": 0, **more}})
        return cost(route, 1000, cached_tokens=600, cache_write_tokens=300)

    assert priced("anthropic/claude-next") == pytest.approx(1000 + 600 + 3750)
    assert priced("anthropic/claude-next", cached_input=2, cache_write=20) == pytest.approx(8200)
    assert priced("hosted_vllm/ours") == pytest.approx(10_000)


def test_the_saving_of_a_reported_cost_follows_the_models_going_ratios():
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "cost": 0.01}
    response = {"usage": usage | {"prompt_tokens_details": {"cached_tokens": 1000}}}
    known = read_usage(route_of("openrouter/anthropic/claude-opus-4.5"), response)
    assert (known.cost, known.cache_saving) == pytest.approx((0.01, 0.09))
    assert read_usage(route_of("openrouter/nobody/knows"), response).cache_saving is None


@pytest.mark.parametrize(
    ("model", "is_offered"),
    [
        ("openai/gpt-5-mini", True),
        ("openai/gpt-4.1", False),
        ("gemini/gemini-2.5-pro", True),
        ("openrouter/any/model", True),
        ("anthropic/claude-opus-4-5", False),
        ("hosted_vllm/ours", False),
    ],
)
def test_flex_is_asked_for_where_it_is_offered_and_is_given_longer(model, is_offered):
    route, usual = route_of(model, service_tier="flex"), route_of(model)
    assert (route.sent_args.get("service_tier") == "flex") == is_offered
    assert route.timeout == (900 if is_offered else 600)
    assert route.identity == usual.identity
    assert route_of(model, service_tier="flex", request_timeout=30).timeout == 30


def test_flex_waits_out_its_429s_and_is_billed_as_it_was_served(on_both, provider):
    def flex(call):
        if call.number <= 3:
            return error(429, "Resource unavailable.", code="resource_unavailable")
        tier = call.body["service_tier"] if call.body["seed"] % 2 else "default"
        return completion("###STOP###", service_tier=tier)

    provider.behaviour = flex
    status, output = on_both(*MINI, "--service-tier", "flex", "--num-trials", 6, "--max-retries", 0)
    assert status == 0 and "service_tier" not in output
    costs = {call.service_tier: call.cost for call in calls()}
    assert costs == pytest.approx({"flex": STANDARD / 2, "default": STANDARD})


def test_a_refused_tier_is_left_out_with_one_notice(on_both, provider):
    refusal = {"message": "Invalid service_tier argument", "param": "service_tier"}
    provider.behaviour = lambda c: error(400, **refusal) if "service_tier" in c.body else None
    status, output = on_both("--service-tier", "flex", "--user-llm", "hosted_vllm/user")
    assert (status, len(provider.calls), output.count("service_tier is left out")) == (0, 7, 1)
    assert "hosted_vllm/user has no flex tier" in output


def test_geminis_tier_is_read_from_its_header(sweep, provider):
    from aiohttp import web

    def gemini(call):
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        said = {"content": {"role": "model", "parts": [{"text": "###STOP###"}]}}
        body = {"candidates": [said | {"finishReason": "STOP"}], "usageMetadata": usage}
        if call.number == 1:
            return error(503, "The system is currently at capacity.")
        return web.json_response(body, headers={"x-gemini-service-tier": call.body["serviceTier"]})

    provider.behaviour = gemini
    flags = ("--user-llm", "gemini/gemini-2.5-pro", "--service-tier", "flex", "--max-retries", 0)
    assert sweep(*flags)[0] == 0
    assert [call.cost for call in calls()] == pytest.approx([(100 * 0.625 + 10 * 5) / 1e6])


def test_a_tier_among_a_models_arguments_is_sent_and_priced(sweep, provider):
    provider.behaviour = lambda call: completion(
        "###STOP###", service_tier=call.body["service_tier"]
    )
    own = json.dumps({"service_tier": "priority"})
    assert sweep(*MINI, "--user-llm-args", own, "--service-tier", "flex")[0] == 0
    assert [call.cost for call in calls()] == pytest.approx([STANDARD * 1.8])


def test_an_entry_that_is_read_alone_is_the_one_in_the_whole_table():
    table = catalog._table()
    names = [*list(table)[::100], "gpt-4.1", "gpt-4"]
    assert [catalog._entry(name) for name in names] == [table[name] for name in names]
    assert catalog._entry("pt-4.1") == catalog._entry("mode") == {}
