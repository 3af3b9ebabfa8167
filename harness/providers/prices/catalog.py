"""LiteLLM's table of models, read as a file: importing LiteLLM takes seconds."""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.providers.prices.tariff import Tariff, Tokens
from seatau_harness.settings.calls import Price


@cache
def _file() -> bytes:
    spec = find_spec("litellm")
    if spec is None or spec.origin is None:
        return b"{}"
    path = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return path.read_bytes() if path.is_file() else b"{}"


@cache
def _table() -> dict[str, Json]:
    return dict(decode(_file()))


@cache
def _entry(name: str) -> Json:
    """Return one model's entry, without parsing the megabytes of others around it."""
    key, data = f"{json.dumps(name)}:".encode(), _file()
    if (start := data.rfind(key)) < 0:
        return {}
    entry, _ = json.JSONDecoder().raw_decode(data[start + len(key) :].decode().lstrip())
    return entry if isinstance(entry, dict) else {}


def facts_about(provider: str, name: str) -> Json:
    """Empty for a model that the table does not list under this provider."""
    if provider == "bedrock":  # these name an API, not a model
        name = name.removeprefix("converse/").removeprefix("invoke/")
    if facts := _entry(f"{provider}/{name}"):
        return facts
    facts = _entry(name)
    return facts if str(facts.get("litellm_provider")).startswith(provider) else {}


def provider_of(bare_name: str) -> str | None:
    """The provider that LiteLLM assumes for a name with no prefix, such as `gpt-4.1`."""
    provider = _entry(bare_name).get("litellm_provider")
    return provider and str(provider).partition("-")[0].removesuffix("_converse")


@cache
def going_tariff(name: str) -> Tariff | None:
    """The median of what the table's hosts charge for a model: good enough for an estimate."""

    def plain(model: str) -> str:
        return model.rpartition("/")[2].lower().replace("-instruct", "").replace(".", "-")

    wanted = plain(name)
    offers = (Tariff.listed(facts) for key, facts in _table().items() if plain(key) == wanted)
    tariffs = sorted(filter(None, offers), key=lambda tariff: tariff.rates().input)
    if not tariffs:
        return None
    median = tariffs[len(tariffs) // 2].rates().input
    # Entries at one price differ in how much they say of caches and tiers.
    return max(
        (tariff for tariff in tariffs if tariff.rates().input == median),
        key=lambda tariff: (len(set(tariff.rates())), len(tariff.tiers)),
    )


def cost_of(price: Price, prompt_tokens: float, completion_tokens: float, cached: int = 0) -> float:
    return Tariff.given(price).cost(Tokens(prompt_tokens, completion_tokens, cached))
