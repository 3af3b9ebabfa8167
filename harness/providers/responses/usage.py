"""What a response says that it used, and what that cost."""

import math
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.providers.prices.billing import surcharge
from seatau_harness.providers.prices.tariff import Rates, Tariff, Tokens
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.values import Usage

# DeepSeek's name for cached tokens, Moonshot's, and that of a gateway to Claude
_CACHED = ("prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens")
TICKS_A_DOLLAR = 1e10  # xAI's unit


def read_usage(route: Route, response: Json) -> Usage:
    """The cost is the one reported, else the route's price for the tier that is reported."""
    usage = response.get("usage")
    if not isinstance(usage, dict):
        return Usage()
    details: Any = usage.get("prompt_tokens_details")
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    cached = _count(details, "cached_tokens")
    if cached is None:
        cached = _count(usage, *_CACHED)
    written = _count(details, "cache_write_tokens", "cache_creation_tokens")
    if written is None and "cache_creation_input_tokens" in usage:
        written = _count(usage, "cache_creation_input_tokens")
    reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens")
    if prompt is not None and completion is not None:
        # Some providers count the cache beside the prompt, or reasoning beside the completion.
        beside = (_count(usage, "total_tokens") or 0) - prompt - completion
        in_cache = (cached or 0) + (written or 0)
        if beside > 0 and beside == in_cache != reasoning:
            prompt += beside
        elif beside > 0:
            completion, reasoning = completion + beside, max(reasoning or 0, beside)
        elif reasoning and reasoning > completion:
            completion += reasoning
    tier = response.get("service_tier") or usage.get("service_tier")
    tier = tier.lower() if isinstance(tier, str) and tier.isidentifier() else None

    cost, saved = _reported_cost(usage), None
    if prompt and completion is not None and (tariff := route.billing.likely_tariff):
        read = min(cached or 0, prompt)
        wrote = min(written or 0, prompt - read)
        lifetimes = isinstance(details, dict) and details.get("cache_creation_token_details")
        for_an_hour = min(_count(lifetimes, "ephemeral_1h_input_tokens") or 0, wrote)
        thought = min(reasoning or 0, completion)
        tokens = Tokens(prompt, completion, read, wrote, for_an_hour, thought)
        rates = _rates(route, tariff, usage, tier, prompt)
        listed = rates.cost(tokens)
        if cost is None and route.billing.tariff:
            cost = listed
        if cost is not None and listed and (read or wrote):
            saved = cost * (rates.cost(tokens.without_cache()) / listed - 1)
    return Usage(prompt, cached, completion, reasoning, cost, written, tier, saved)


def usage_in_error(route: Route, body: bytes) -> Usage | None:
    """A generation that broke off may be billed, although its status is an error."""
    with suppress(ValueError):
        if b'"usage"' in body and isinstance(response := decode(body), dict):
            return read_usage(route, response)
    return None


def _rates(route: Route, tariff: Tariff, usage: Json, tier: str | None, prompt: int) -> Rates:
    if tariff.off_peak:
        return tariff.rates_at(datetime.now(UTC), tier, prompt)
    rates, billing = tariff.rates(tier, prompt), route.billing
    if not billing.surcharges:
        return rates
    # A call may be served at another speed, or in another region, than was asked for.
    served = route.args | {name: value for name, value in usage.items() if value}
    return rates.times(surcharge(billing.surcharges, served) / billing.asked_surcharge)


def _reported_cost(usage: Json) -> float | None:
    cost = _dollars(usage, "cost")
    if cost is None and (ticks := _dollars(usage, "cost_in_usd_ticks")) is not None:
        return ticks / TICKS_A_DOLLAR
    if cost is not None and usage.get("is_byok"):  # OpenRouter then reports only its own fee
        cost += _dollars(usage.get("cost_details"), "upstream_inference_cost") or 0
    return cost


def _dollars(fields: Any, name: str) -> float | None:
    value: Any = fields.get(name) if isinstance(fields, dict) else None
    return float(value) if type(value) in (int, float) and 0 <= value < math.inf else None


def _count(fields: Any, *names: str) -> int | None:
    for name in names if isinstance(fields, dict) else ():
        if type(value := fields.get(name)) is int and 0 <= value < 1 << 40:
            return value
    return None
