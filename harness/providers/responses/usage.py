"""What a response says that it used, and what that cost."""

import math
from contextlib import suppress
from typing import Any

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.providers.prices.tariff import Tokens
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.values import Usage


def read_usage(route: Route, response: Json) -> Usage:
    """The cost is the one reported, else the route's price for the tier that is reported."""
    usage = response.get("usage")
    if not isinstance(usage, dict):
        return Usage()
    details: Any = usage.get("prompt_tokens_details")
    prompt, completion = _count(usage, "prompt_tokens"), _count(usage, "completion_tokens")
    cached = _count(details, "cached_tokens")
    if cached is None:  # DeepSeek's name for it, or Moonshot's
        cached = _count(usage, "prompt_cache_hit_tokens", "cached_tokens")
    written = _count(details, "cache_write_tokens", "cache_creation_tokens")
    reasoning = _count(usage.get("completion_tokens_details"), "reasoning_tokens")
    tier = response.get("service_tier") or usage.get("service_tier")
    tier = tier.lower() if isinstance(tier, str) and tier.isidentifier() else None

    cost, saved = _reported_cost(usage), None
    if prompt and completion is not None and (tariff := route.billing.likely_tariff):
        read = min(cached or 0, prompt)
        wrote = min(written or 0, prompt - read)
        lifetimes = details.get("cache_creation_token_details") if wrote else None
        for_an_hour = min(_count(lifetimes, "ephemeral_1h_input_tokens") or 0, wrote)
        thought = min(reasoning or 0, completion)
        tokens = Tokens(prompt, completion, read, wrote, for_an_hour, thought)
        rates = tariff.rates(tier, prompt)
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


def _reported_cost(usage: Json) -> float | None:
    cost = _dollars(usage, "cost")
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
