"""What a model's tokens cost: by kind of token, service tier, length of prompt and time of day."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.providers.prices.off_peak import is_off_peak
from seatau_harness.settings.calls import Price

MILLION = 1_000_000
STANDARD = ""
SYNONYMS = {"fast": "priority"}  # of tiers
CLAUDE_READ, CLAUDE_WRITE, CLAUDE_HOUR_WRITE = 0.1, 1.25, 2.0  # times the input price
_KEYS = (  # LiteLLM's names for the fields of `Rates`
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
    "output_cost_per_reasoning_token",
)
_INPUT = re.compile(r"input_cost_per_token(?:_above_(\d+)k_tokens)?(?:_([a-z]+))?")


class Tokens(NamedTuple):
    prompt: float
    completion: float
    cached: float = 0  # this and the next are parts of the prompt
    written: float = 0
    written_for_an_hour: float = 0  # part of those written
    reasoning: float = 0  # part of the completion

    def without_cache(self) -> "Tokens":
        return Tokens(self.prompt, self.completion, reasoning=self.reasoning)


class Rates(NamedTuple):
    """Dollars for one token."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    hour_write: float
    reasoning: float

    def times(self, factor: float) -> "Rates":
        return Rates._make(rate * factor for rate in self)

    def cost(self, tokens: Tokens) -> float:
        prompt, completion, cached, written, for_an_hour, reasoning = tokens
        return (
            (prompt - cached - written) * self.input
            + cached * self.cache_read
            + (written - for_an_hour) * self.cache_write
            + for_an_hour * self.hour_write
            + (completion - reasoning) * self.output
            + reasoning * self.reasoning
        )


@dataclass(frozen=True)
class Tariff:
    # For each tier, the rates for prompts above so many tokens, shortest first.
    tiers: dict[str, list[tuple[int, Rates]]]
    off_peak: Json = field(default_factory=dict)  # its hours and prices, as in the table
    audio: Rates | None = None  # for a realtime agent's audio tokens, if they are priced apart

    @classmethod
    def given(cls, price: Price, *, is_claude: bool = False) -> Self:
        """The user's price holds in every tier. Claude's cache has the same ratios everywhere."""
        ratios = (CLAUDE_READ, CLAUDE_WRITE, CLAUDE_HOUR_WRITE) if is_claude else (1, 1, 1)
        read, write, hour_write = (price.input * ratio for ratio in ratios)
        read = read if price.cached_input is None else price.cached_input
        if price.cache_write is not None:
            write = hour_write = price.cache_write
        rates = (price.input, price.output, read, write, hour_write, price.output)
        text, audio = Rates._make(rate / MILLION for rate in rates), None
        if price.audio_input is not None or price.audio_output is not None:
            heard = price.input if price.audio_input is None else price.audio_input
            said = price.output if price.audio_output is None else price.audio_output
            read = heard if price.cached_input is None else price.cached_input
            audio = Rates(heard, said, read, heard, heard, said).times(1 / MILLION)
        return cls({STANDARD: [(0, text)]}, audio=audio)

    @classmethod
    def listed(cls, facts: Json) -> Self | None:
        """From a model's entry in LiteLLM's table, which writes 0 for prices that it lacks."""
        bands = sorted(
            (int(band["range"][0]), rates)
            for band in facts.get("tiered_pricing", ())
            if "range" in band and (rates := _rates(band))
        )
        if bands:
            return cls({STANDARD: bands})
        if not _rates(facts):
            return None
        named = [found.groups("") for key in facts if (found := _INPUT.fullmatch(key))]
        lengths = sorted({int(thousands or 0) for thousands, _ in named})
        tiers: dict[str, list[tuple[int, Rates]]] = {tier: [] for _, tier in named}
        for tier, listed in tiers.items():
            ending = f"_{tier}" if tier else ""
            for thousands in lengths:
                above = f"_above_{thousands}k_tokens" if thousands else ""
                if rates := _rates(facts, above + ending, above or ending, ending):
                    listed.append((thousands * 1000, rates))
        return cls(tiers, facts.get("off_peak_pricing") or {}, _audio_rates(facts))

    def times(self, factor: float) -> Self:
        tiers = {
            tier: [(above, rates.times(factor)) for above, rates in bands]
            for tier, bands in self.tiers.items()
        }
        return replace(self, tiers=tiers, audio=self.audio and self.audio.times(factor))

    def rates_at(self, moment: datetime, tier: str | None, prompt_tokens: float) -> Rates:
        """Return the rates of a call that is billed at this moment."""
        is_cheaper = self.off_peak and is_off_peak(self.off_peak, moment)
        return (_rates(self.off_peak) if is_cheaper else None) or self.rates(tier, prompt_tokens)

    @property
    def price(self) -> Price:
        """That of a short prompt in the standard tier."""
        rates = self.rates()
        return Price(
            input=rates.input * MILLION,
            output=rates.output * MILLION,
            cached_input=rates.cache_read * MILLION,
            cache_write=rates.cache_write * MILLION,
        )

    def rates(self, tier: str | None = None, prompt_tokens: float = 0) -> Rates:
        """A long prompt puts all the tokens of its call into the dearer band."""
        tier = tier or STANDARD
        bands = self.tiers.get(SYNONYMS.get(tier, tier)) or self.tiers[STANDARD]
        return next((rates for above, rates in bands[::-1] if prompt_tokens > above), bands[0][1])

    def cost(self, tokens: Tokens, tier: str | None = None) -> float:
        return self.rates(tier, tokens.prompt).cost(tokens)

    def most_cost(self, prompt: float, completion: float, tier: str | None = None) -> float:
        """With no cache hit, and with the dearer of this tier and the standard one."""
        return max(
            prompt * max(rates.input, rates.cache_write)
            + completion * max(rates.output, rates.reasoning)
            for rates in (self.rates(tier, prompt), self.rates(None, prompt))
        )

    def most_spoken_cost(self, prompt: float, completion: float) -> float:
        """As `most_cost`, where any of the tokens may be audio."""
        both = self.rates(None, prompt), self.audio or self.rates()
        return prompt * max(r.input for r in both) + completion * max(r.output for r in both)


def _audio_rates(facts: Json) -> Rates | None:
    names = "input_cost_per_audio_token", "output_cost_per_audio_token"
    heard, said, read = map(facts.get, (*names, "cache_read_input_audio_token_cost"))
    return Rates(heard, said, read or heard, heard, heard, said) if heard and said else None


def _rates(facts: Json, *endings: str) -> Rates | None:
    """Each rate is taken from the first of its keys that the entry has."""
    prompt, output, read, write, hour_write, reasoning = (
        next((facts[key + end] for end in (*endings, "") if facts.get(key + end) is not None), None)
        for key in _KEYS
    )
    if not prompt or output is None:
        return None
    if reasoning == facts.get("output_cost_per_token"):  # then it follows the output's tier
        reasoning = None
    write = write or prompt
    return Rates(prompt, output, read or prompt, write, hour_write or write, reasoning or output)
