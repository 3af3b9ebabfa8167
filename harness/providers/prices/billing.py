"""How a model is billed: its prices, its service tier and its prompt cache.

None of them changes a reply, so none is part of an episode's identity or a request's digest.
"""

import math
import os
import re
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.prices import catalog
from seatau_harness.providers.prices.speech import SpeechRate
from seatau_harness.providers.prices.tariff import Tariff
from seatau_harness.settings.calls import CallSettings, Price

FLEX_TIMEOUT = 900.0  # as OpenAI advises
# Their limits on tokens a minute leave out what is read from Claude's cache.
HOSTS_OF_CLAUDE = ("anthropic", "azure_ai", "bedrock", "vertex_ai")
ALIBABA_QWEN = re.compile(r"qwen/.*-(max|plus|flash)")  # on OpenRouter; others host the open ones
# OpenAI keeps a cache for each key, so all calls have the same one.
OPENAI_CACHE_KEY = "seatau-harness"
_OWN_MARKS = ("cache_control", "cache_control_injection_points", "prompt_cache_options")
FREE = Price(input=0, output=0)


class BillingOptions(NamedTuple):
    tariff: Tariff | None = None
    likely_tariff: Tariff | None = None  # for estimates only
    tier: str | None = None  # that --service-tier asks this model for
    needs_marks: bool = False  # it caches nothing unasked
    is_marked: bool = False
    mark: Literal["cache_control", "prompt_cache_breakpoint"] = "cache_control"
    cache_key: str | None = None
    has_sessions: bool = False  # a `session_id` keeps an episode on one host
    limits_cache_reads: bool = True  # they count towards its tokens a minute
    asked_tier: str | None = None  # by the flag or by the model's arguments
    surcharges: Json = {}  # noqa: RUF012 (never changed) factors, by speed or region
    asked_surcharge: float = 1.0  # what the arguments ask for, which the tariff includes
    is_own_server: bool = False  # as far as we can tell
    speech: SpeechRate | None = None  # in place of a tariff

    @property
    def tier_args(self) -> Json:
        return {"service_tier": self.tier} if self.tier else {}

    def timeout(self, settings: CallSettings) -> float:
        """The default is longer for flex, whose calls queue at the provider."""
        is_default = (
            settings.request_timeout == CallSettings.model_fields["request_timeout"].default
        )
        return FLEX_TIMEOUT if self.tier == "flex" and is_default else settings.request_timeout


def billing_options(
    provider: str,
    name: str,
    base: str | None,
    args: Json,
    connection: Json,
    price: Price | None,
    settings: CallSettings,
) -> BillingOptions:
    """`name` is the model's without its provider, and `price` is the user's for it."""
    if provider == SCRIPTED:
        return BillingOptions(Tariff.given(FREE), Tariff.given(FREE))
    facts, args = catalog.facts_about(provider, name), args | args.get("extra_body", {})
    host = urlsplit(base or "").hostname or ""
    is_openai = provider == "openai" and f".{host}".endswith(".openai.com")
    is_own_server = provider == "hosted_vllm" or (provider == "openai" and not is_openai)
    # An inference profile's ARN does not name its model. If that refuses marks, they are dropped.
    is_profile = provider == "bedrock" and "application-inference-profile" in name
    is_claude = "claude" in name.lower() or provider == "anthropic" or is_profile
    is_qwen = provider == "openrouter" and bool(ALIBABA_QWEN.match(name))

    surcharges = {} if price else facts.get("provider_specific_entry") or {}
    asked_surcharge = surcharge(surcharges, args)
    if listed := Tariff.listed(facts):
        listed = listed.times(asked_surcharge * _regional_uplift(provider, facts, host, connection))
    tariff = likely = Tariff.given(price, is_claude=is_claude or is_qwen) if price else listed
    if provider == "openrouter" and not tariff:  # which passes on its hosts' prices
        likely = catalog.going_tariff(name)
    has_tiers = "service_tier" not in args and "embed" not in name.lower()
    tier = _offered(settings.service_tier, provider, listed) if has_tiers else None

    has_own_marks = any(name in args for name in _OWN_MARKS)
    may_mark = settings.prompt_cache and not has_own_marks and not is_own_server
    # Bedrock refuses marks for the oldest models.
    can_cache = provider != "bedrock" or not facts or bool(facts.get("supports_prompt_caching"))
    has_breakpoints = may_mark and _takes_breakpoints(provider, name)
    has_sessions = provider == "openrouter" and settings.prompt_cache
    has_key = has_breakpoints and provider != "openrouter" and "prompt_cache_key" not in args
    return BillingOptions(
        tariff=tariff,
        likely_tariff=likely,
        tier=tier,
        needs_marks=(is_claude or is_qwen) and not has_own_marks,
        is_marked=has_breakpoints or ((is_claude or is_qwen) and can_cache and may_mark),
        mark="prompt_cache_breakpoint" if has_breakpoints else "cache_control",
        cache_key=OPENAI_CACHE_KEY if has_key else None,
        has_sessions=has_sessions and "session_id" not in args,
        limits_cache_reads=not (provider == "groq" or (is_claude and provider in HOSTS_OF_CLAUDE)),
        asked_tier=tier or args.get("service_tier"),
        surcharges=surcharges,
        asked_surcharge=asked_surcharge,
        is_own_server=is_own_server,
    )


def surcharge(surcharges: Json, fields: Json) -> float:
    """Return the factor for the speed and region that a request, or a response's usage, names."""
    return math.prod(
        float(surcharges.get(str(fields.get(name)).lower(), 1))
        for name in ("speed", "inference_geo")
    )


def _regional_uplift(provider: str, facts: Json, host: str, connection: Json) -> float:
    if provider == "openai" and host.endswith(".api.openai.com"):
        return float(facts.get(f"regional_processing_uplift_multiplier_{host.split('.')[0]}", 1))
    given = (connection.get(name) for name in ("vertex_location", "vertex_ai_location"))
    inherited = map(os.environ.get, ("VERTEXAI_LOCATION", "VERTEX_LOCATION"))
    location = next(filter(None, (*given, *inherited)), "")
    supported = facts.get("supported_regions")
    if supported and location not in supported:  # as LiteLLM chooses
        location = supported[0]
    is_regional = provider.startswith("vertex_ai") and str(location).lower() != "global"
    return float(facts.get("regional_endpoint_uplift_multiplier", 1)) if is_regional else 1.0


def _takes_breakpoints(provider: str, name: str) -> bool:
    """OpenAI's models do from GPT-5.6, which the table may not list yet."""
    version = re.match(r"(?:openai/)?gpt-(\d)(?:\.(\d+))?(?!\d)", name)
    is_new = version is not None and (int(version[1]), int(version[2] or 0)) >= (5, 6)
    return is_new and provider in ("openai", "azure", "openrouter")


def _offered(tier: str, provider: str, listed: Tariff | None) -> str | None:
    if tier == "default":
        return None
    if provider == "openrouter":  # it serves a model that lacks the tier in the usual way
        return tier
    if listed:
        return tier if tier in listed.tiers else None
    return tier if provider in ("openai", "azure") else None  # a new model, or a deployment
