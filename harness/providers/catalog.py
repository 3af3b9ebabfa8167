"""LiteLLM's table of models, read as a file: importing LiteLLM takes seconds."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.settings.calls import Price

MILLION = 1_000_000
_KEPT = (
    "litellm_provider",
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "supports_reasoning",
    "supports_none_reasoning_effort",
)


@cache
def _table() -> dict[str, Json]:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return {}
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    models = decode(path.read_bytes()) if path.is_file() else {}
    return {
        name: {key: facts[key] for key in _KEPT if key in facts} for name, facts in models.items()
    }


def facts_about(provider: str, name: str) -> Json:
    """Empty for a model that the table does not list under this provider."""
    if facts := _table().get(f"{provider}/{name}"):
        return facts
    facts = _table().get(name, {})
    return facts if str(facts.get("litellm_provider")).startswith(provider) else {}


def provider_of(bare_name: str) -> str | None:
    """The provider that LiteLLM assumes for a name with no prefix, such as `gpt-4.1`."""
    provider = _table().get(bare_name, {}).get("litellm_provider")
    return provider and str(provider).partition("-")[0].removesuffix("_converse")


def listed_price(provider: str, name: str) -> Price | None:
    return _price(facts_about(provider, name))


def going_price(name: str) -> Price | None:
    """The median of what the table's hosts charge for a model: good enough for an estimate."""

    def plain(model: str) -> str:
        return model.rpartition("/")[2].lower().replace("-instruct", "")

    offers = (_price(facts) for key, facts in _table().items() if plain(key) == plain(name))
    prices = sorted(filter(None, offers), key=lambda price: price.input)
    return prices[len(prices) // 2] if prices else None


def _price(facts: Json) -> Price | None:
    if not facts.get("input_cost_per_token") or facts.get("output_cost_per_token") is None:
        return None  # the table writes 0 for prices that it does not know
    cached = facts.get("cache_read_input_token_cost")
    return Price(
        input=facts["input_cost_per_token"] * MILLION,
        output=facts["output_cost_per_token"] * MILLION,
        cached_input=cached * MILLION if cached else None,
    )


def cost_of(price: Price, prompt_tokens: float, completion_tokens: float, cached: int = 0) -> float:
    cached_price = price.input if price.cached_input is None else price.cached_input
    prompt = (prompt_tokens - cached) * price.input + cached * cached_price
    return (prompt + completion_tokens * price.output) / MILLION
