"""The changes to a request's shape that some endpoints demand: their table, and a route's own.

An adaptation is applied on the way out, after the journal has been consulted, so it changes no
digest or identity.
"""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.routing import demands, rewrites


class Adaptation(StrEnum):
    """The values are shown and stored, so they may not change. `left_out` makes further ones."""

    RESPONSES = "requests go to the Responses API"
    STREAM = "replies are streamed"
    USER_FIRST = "the user speaks first"
    ALTERNATING = "consecutive user messages are joined"
    NO_SYSTEM = "the system prompt is sent as a user message"
    INLINE_REFS = "$ref in tool schemas is inlined"
    COMPLETION_TOKENS = "max_tokens is sent as max_completion_tokens"
    BLANK_ARGUMENTS = "blank tool arguments are read as {}"


def left_out(argument: str) -> str:
    """`max_tokens` is not dropped: the models that refuse it know it by another name."""
    return Adaptation.COMPLETION_TOKENS if argument == "max_tokens" else f"{argument} is left out"


class AdaptationRule(NamedTuple):
    is_demanded: Callable[[int, str], bool]  # by a refusal with this status and body
    rewrite: Callable[[Request], Request] | None = None  # if it changes what the model reads


# The likeliest demand comes first, and rewrites are made in this order.
RULES: dict[str, AdaptationRule] = {
    Adaptation.RESPONSES: AdaptationRule(demands.responses_api),
    left_out("include"): AdaptationRule(demands.no_encrypted_reasoning),
    left_out("service_tier"): AdaptationRule(demands.no_service_tier),
    Adaptation.NO_SYSTEM: AdaptationRule(demands.no_system, rewrites.without_system),
    Adaptation.USER_FIRST: AdaptationRule(demands.order_of_roles, rewrites.with_user_first),
    Adaptation.ALTERNATING: AdaptationRule(demands.order_of_roles, rewrites.alternating),
    Adaptation.INLINE_REFS: AdaptationRule(demands.no_refs, rewrites.with_refs_inlined),
    left_out("stream_options"): AdaptationRule(demands.no_stream_options),
    Adaptation.STREAM: AdaptationRule(demands.streaming),
}
# For a refusal whose words name no demand. Refused requests cost nothing.
_GUESSES = (Adaptation.USER_FIRST, Adaptation.INLINE_REFS, Adaptation.NO_SYSTEM)
_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
# The reasoning comes back encrypted and is carried by us, so the provider need store nothing.
_STATELESS = {"store": False, "include": ["reasoning.encrypted_content"]}


class Adaptations:
    """What has been learnt of one route's demands. A worker is handed it with the route."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self.current = together((), known)

    def learn(self, more: Iterable[str]) -> None:
        self.current = together(self.current, more)

    def guesses(self, request: Request) -> Iterator[tuple[str, ...]]:
        """Yield the sets of adaptations that would change the request, the smallest first."""
        sent = adapted_request(request, self.current)
        useful = [one for one in _GUESSES if adapted_request(sent, [one]) is not sent]
        for count in range(1, len(useful) + 1):
            yield from itertools.combinations(useful, count)
        if Adaptation.STREAM not in self.current:
            yield (Adaptation.STREAM,)

    @contextmanager
    def trying(self, guess: Iterable[str]) -> Iterator[None]:
        """Learn a guess, and forget it if the block raises."""
        before = self.current
        self.learn(guess)
        try:
            yield
        except BaseException:
            self.current = before
            raise


def together(first: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, (*first, *more))))


def demanded_by(status: int, body: str) -> list[str]:
    """Return the adaptations that a refusal may be asking for, the likeliest first."""
    return [one for one, rule in RULES.items() if rule.is_demanded(status, body)]


def adapted_args(provider: str, args: Json, adaptations: Collection[str]) -> Json:
    if Adaptation.RESPONSES in adaptations and provider in ("openai", "azure"):
        args = _STATELESS | args
    if Adaptation.STREAM in adaptations and left_out("stream") not in adaptations:
        args = args | _STREAMING
    if Adaptation.COMPLETION_TOKENS in adaptations and "max_tokens" in args:
        args = args | {"max_completion_tokens": args["max_tokens"]}
    return {name: value for name, value in args.items() if left_out(name) not in adaptations}


def adapted_request(request: Request, adaptations: Collection[str]) -> Request:
    """Return the request as it is sent: itself, if these adaptations change nothing in it."""
    for one, rule in RULES.items():
        if rule.rewrite and one in adaptations:
            request = rule.rewrite(request)
    return request
