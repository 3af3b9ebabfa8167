"""A call's responses, each admitted, reserved and stored as a model's call is.

The server decides when to respond. So a response is admitted whenever one is likely: before the
user's words are played, and before tool results are sent. Noise can set one off at any other time,
so under a budget no audio leaves until one is reserved for. An unused admission is given back
before any other call, which might be waiting for it.
"""

import time

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Reply
from seatau_harness.providers.admission.coordinator import AttemptResult, CoordinatorClient
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.prices.tariff import Tariff, Tokens
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN
from seatau_harness.providers.spending.reply_limit import reply_cap
from seatau_harness.store.values import Usage

LONGEST_RESPONSE = 4096  # tokens, of a model that the table does not list
AUDIO_TOKENS_A_SECOND = 10
DENSEST = 2  # bytes a token, of text that has yet to be counted
_UNUSED = AttemptResult(failure=Failure("adapted", "No response followed."))


class CallBill:
    def __init__(
        self, route: Route, journal: Journal, coordinator: CoordinatorClient, priority: int = 0
    ) -> None:
        self.host = route.host
        self._route, self._journal, self._coordinator = route, journal, coordinator
        self._priority = priority
        self._counted = self._added = 0.0  # tokens of the conversation, billed and since then
        self._spare: int | None = None
        self._open: dict[str | None, tuple[int | None, float]] = {}  # tickets, and their starts
        listed = facts_about(route.provider, route.bare_model).get("max_output_tokens")
        self._longest = reply_cap(route) or listed or LONGEST_RESPONSE

    @property
    def awaits_response(self) -> bool:
        return bool(self._open)

    def add(self, *, size: int = 0, seconds: float = 0) -> None:
        """Note bytes of text, or seconds of audio, that the next response will read."""
        self._added += size / DENSEST + seconds * AUDIO_TOKENS_A_SECOND

    async def expect(self) -> None:
        """Wait until a response may begin."""
        self.release()  # it was for a shorter conversation
        self._spare, _ = await self._coordinator.admit(
            self._route.name, self._size, self._priority, self._worst_case
        )

    async def stand_by(self) -> bool:
        """Reserve for a response that noise may set off. Returns whether there was need to."""
        if self._spare is not None or self._open or not (most := self._worst_case):
            return False
        self._spare, _ = await self._coordinator.reserve(self._route.name, self._size, most)
        return True

    def release(self) -> None:
        if self._spare is not None:
            self._coordinator.settle(self._spare, _UNUSED)
            self._spare = None

    def note(self, event: Json) -> None:
        if event["type"] not in ("response.created", "response.done"):
            return
        response = event["response"]
        if (key := response.get("id")) not in self._open:
            self._open[key], self._spare = (self._spare, time.monotonic()), None
        if event["type"] == "response.done":
            usage = usage_of(response.get("usage") or {}, self._route.billing.tariff)
            self._settle(*self._open.pop(key), usage)

    def close(self) -> None:
        """A response that is still open counts as abandoned."""
        self.release()
        for ticket, _ in self._open.values():
            if ticket is not None:
                self._coordinator.settle(ticket, AttemptResult())
        self._open.clear()

    @property
    def _size(self) -> int:
        return round((self._counted + self._added) * BYTES_A_TOKEN)

    @property
    def _worst_case(self) -> float | None:
        prompt = self._counted + self._added + self._longest * len(self._open)
        tariff = self._route.billing.tariff
        return tariff.most_spoken_cost(prompt, self._longest) if tariff else None

    def _settle(self, ticket: int | None, started: float, usage: Usage) -> None:
        seconds = time.monotonic() - started
        if ticket is None:
            self._coordinator.charge(self._route.name, usage)
        else:
            self._coordinator.settle(ticket, AttemptResult(seconds, usage))
        self._journal.keep_aside(self._route, Answer(Reply(), usage, self.host, seconds=seconds))
        if usage.prompt_tokens:
            self._counted = usage.prompt_tokens + (usage.completion_tokens or 0)
            self._added = 0.0


def usage_of(usage: Json, tariff: Tariff | None) -> Usage:
    """Return a response's usage. Its cost is unknown unless it tells audio from text."""

    def count(*path: str) -> int | None:
        value: object = usage
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if type(value) is int and 0 <= value < 1 << 40 else None

    prompt, completion = count("input_tokens"), count("output_tokens")
    heard, said = (count(f"{way}_token_details", "audio_tokens") for way in ("input", "output"))
    cached = min(count("input_token_details", "cached_tokens") or 0, prompt or 0)
    if not tariff or prompt is None or completion is None:
        return Usage(prompt, cached, completion)
    if tariff.audio and None in (heard, said) and prompt + completion:
        return Usage(prompt, cached, completion)
    heard, said = min(heard or 0, prompt), min(said or 0, completion)
    cached_audio = count("input_token_details", "cached_tokens_details", "audio_tokens") or 0
    cached_audio = min(max(cached_audio, cached - (prompt - heard)), cached, heard)
    text = Tokens(prompt - heard, completion - said, cached - cached_audio)
    cost = tariff.cost(text) + (tariff.audio or tariff.rates()).cost(
        Tokens(heard, said, cached_audio)
    )
    return Usage(prompt, cached, completion, cost=cost)
