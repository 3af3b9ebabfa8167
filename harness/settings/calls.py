"""How models are called: endpoints, limits, money, retries and the log. No score depends on it."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from seatau_harness.common.names import AnyCase
from seatau_harness.settings.base import FileOnly, Section, Settings, UserPath, json_object

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(value: Any) -> Any:
    """`90`, `45m`, `1h30m` or `01:30:00`."""
    if not isinstance(value, str):
        return value
    text = value.lower().replace(" ", "")
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        text = "{}d{}h{}m{}s".format(*clock.groups("0"))
    if not re.fullmatch(r"(\d+(\.\d+)?[dhms])*(\d+(\.\d+)?)?", text) or not text:
        raise ValueError("should be a time such as 90, 45m, 1h30m or 01:30:00")
    return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([\d.]+)([dhms]?)", text))


Seconds = Annotated[float, Field(ge=0), BeforeValidator(_seconds)]


class Price(Settings):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)
    audio_input: float | None = Field(None, ge=0)  # of a realtime agent; by default, as its text
    audio_output: float | None = Field(None, ge=0)


class Limits(Settings):
    section = Section.LIMITS

    rpm: float | None = Field(None, gt=0, description="Requests a minute, for each provider")
    tpm: int | None = Field(None, gt=0, description="Tokens a minute, for each provider")
    max_in_flight: int | None = Field(
        None, gt=0, description="Calls open at once, for each provider"
    )


class RetrySettings(Settings):
    section = Section.RETRIES

    max_retries: int = Field(7, ge=0, description="Further attempts after a provider's failure")
    retry_delay: Seconds = Field(1.0, description="Seconds before the first retry; it doubles")
    request_timeout: Seconds = Field(
        600.0,
        gt=0,
        description="Seconds that one attempt may take (default: 600, or 900 in the flex tier)",
    )
    max_wait: Seconds = Field(
        3600.0, gt=0, description="Stop using a model that has only refused or failed for this long"
    )
    preflight: bool = Field(True, description="Rehearse an episode's opening with each model first")
    preflight_wait: Seconds = Field(
        0.0, description="How long the preflight waits for a server that is still starting"
    )


class LogSettings(Settings):
    """These belong to one run, so they are not stored with the sweep."""

    section = Section.LOG

    log_level: Annotated[Literal["debug", "info", "warning", "error"] | None, AnyCase] = Field(
        None,
        exclude=True,
        description="Log the model calls: `info` gives a line for each attempt, and `debug` also "
        "what was sent and what came back, with keys blanked",
    )
    log_file: UserPath | None = Field(
        None,
        exclude=True,
        description="Append the log to this file, not to standard error. Alone, it means `debug`",
    )


class CallSettings(LogSettings, RetrySettings, Limits):
    section = Section.LIMITS

    api_base: Annotated[str | None, Section.MODELS] = Field(
        None,
        description="The endpoint of all models that have no other. Here and for each role, "
        "several URLs with commas between them are replicas",
    )
    transport: Annotated[Literal["auto", "litellm"], Section.MODELS] = Field(
        "auto", description="`auto` posts straight to OpenAI-compatible routes"
    )
    max_concurrency: int = Field(
        64, gt=0, le=1_000_000, description="Conversations, or other jobs, alive at once"
    )
    providers: Annotated[dict[str, Limits], FileOnly] = Field(
        {},
        description="Limits for one provider, under its LiteLLM prefix, host or URL, or for one "
        "model, under its name",
    )
    budget: float | None = Field(
        None, ge=0, description="Dollars to stop at, counted over all runs under this name"
    )
    prices: Annotated[dict[str, Price], BeforeValidator(json_object)] = Field(
        {}, description='Dollars a million tokens: {"MODEL": {"input": 0.25, "output": 2}}'
    )
    prompt_cache: bool = Field(
        True, description="Ask providers to cache prompts, where they need to be asked"
    )
    service_tier: Annotated[Literal["default", "flex", "priority"], AnyCase] = Field(
        "default", description="`flex` is slower, at about half the price, where it is offered"
    )
    max_time: Seconds | None = Field(
        None, gt=0, description="Stop cleanly within this time, such as 3h50m"
    )
    cache: bool = Field(True, description="Reuse the replies that other sweeps in the store got")

    @property
    def own_budget(self) -> float | None:
        """The part of the budget that this store's calls may spend."""
        return self.budget
