"""How a model is billed: its prices, its service tier and its prompt cache.

None of them changes a reply, so none is part of an episode's identity or a request's digest.
"""

from typing import NamedTuple
from urllib.parse import urlsplit

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.prices import catalog
from seatau_harness.providers.prices.tariff import Tariff
from seatau_harness.settings.calls import CallSettings, Price

FLEX_TIMEOUT = 900.0  # as OpenAI advises
HOSTS_OF_CLAUDE = ("anthropic", "azure_ai", "bedrock", "openrouter", "vertex_ai")
FREE = Price(input=0, output=0)


class BillingOptions(NamedTuple):
    tariff: Tariff | None = None
    likely_tariff: Tariff | None = None  # for estimates only
    tier: str | None = None  # that --service-tier asks this model for
    needs_marks: bool = False  # it caches nothing unasked
    is_marked: bool = False
    episode_key: str | None = None  # the argument that keeps an episode on one cache
    is_own_server: bool = False  # as far as we can tell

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
    price: Price | None,
    settings: CallSettings,
) -> BillingOptions:
    """`name` is the model's without its provider, and `price` is the user's for it."""
    if provider == SCRIPTED:
        return BillingOptions(Tariff.given(FREE), Tariff.given(FREE))
    facts, own = catalog.facts_about(provider, name), args.keys() | args.get("extra_body", {})
    is_claude = provider in HOSTS_OF_CLAUDE and (
        "claude" in name.lower() or provider == "anthropic"
    )
    listed = Tariff.listed(facts)
    tariff = likely = Tariff.given(price, is_claude=is_claude) if price else listed
    if provider == "openrouter" and not tariff:  # which passes on its hosts' prices
        likely = catalog.going_tariff(name)
    is_openai = provider == "openai" and f".{urlsplit(base or '').hostname}".endswith(".openai.com")
    key = "prompt_cache_key" if is_openai else "session_id" if provider == "openrouter" else None
    # Bedrock refuses marks for the oldest models.
    can_cache = provider != "bedrock" or not facts or bool(facts.get("supports_prompt_caching"))
    has_tiers = "service_tier" not in own and "embed" not in name.lower()
    has_own_marks = bool(own & {"cache_control", "cache_control_injection_points"})
    return BillingOptions(
        tariff=tariff,
        likely_tariff=likely,
        tier=_offered(settings.service_tier, provider, listed) if has_tiers else None,
        needs_marks=is_claude and not has_own_marks,
        is_marked=is_claude and can_cache and settings.prompt_cache and not has_own_marks,
        episode_key=key if settings.prompt_cache and key not in own else None,
        is_own_server=provider == "hosted_vllm" or (provider == "openai" and not is_openai),
    )


def _offered(tier: str, provider: str, listed: Tariff | None) -> str | None:
    if tier == "default":
        return None
    if provider == "openrouter":  # it serves a model that lacks the tier in the usual way
        return tier
    if listed:
        return tier if tier in listed.tiers else None
    return tier if provider in ("openai", "azure") else None  # a new model, or a deployment
