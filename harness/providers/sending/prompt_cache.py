"""Asking a provider to cache prompts, and noticing when its cache stops working.

Nearly all of a conversation's prompt repeats the call before. Claude and Alibaba's Qwen cache only
up to a mark. From GPT-5.6, OpenAI marks a prompt's end by itself, but not the start that episodes
share. OpenRouter needs an id to keep an episode's calls on one host.
"""

import math
import re
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.replicas import Replicas
from seatau_harness.providers.transports import Transport
from seatau_harness.store.values import Usage

MARKS = {"cache_control": {"type": "ephemeral"}, "prompt_cache_breakpoint": {"mode": "explicit"}}
_REFUSED = re.compile(r"cache_?(control|point)|prompt.cach", re.IGNORECASE)
MOST_EPISODES = 100_000  # that are remembered
WINDOW = 40  # calls
# The rise in the share of repeated tokens that are missed which counts as a collapse. It is larger
# for hosted models, some of which cache in steps of thousands of tokens.
OWN_COLLAPSE, HOSTED_COLLAPSE = 0.1, 0.5


class PromptCaching:
    """Sends a route's requests with what its cache needs, and to the replica that holds it."""

    def __init__(self, route: Route, announce: Callable[[str, str], None]) -> None:
        self._route, self._announce = route, announce
        self._replicas = Replicas(route, announce) if route.replicas else None
        self._watch = CacheWatch()
        self._takes_marks = route.billing.is_marked

    async def send(
        self, transport: Transport, request: Request, args: Json, log: AttemptLog
    ) -> Answer:
        route, billing, episode = self._route, self._route.billing, request.episode
        if has_marks := self._takes_marks:
            request = marked(route, request)
        if episode and billing.has_sessions:  # LiteLLM keeps that name for itself
            args = args | {"extra_body": args.get("extra_body", {}) | {"session_id": episode}}
        elif has_marks and billing.cache_key:
            args = args | {"prompt_cache_key": billing.cache_key}
        try:
            if self._replicas:
                answer = await self._replicas.send(transport, request, args, log)
            else:
                answer = await transport.send(route, request, args, log)
        except Failure as failure:
            if has_marks and failure.status in (400, 403, 422) and _REFUSED.search(failure.body):
                self._takes_marks = False
                notice = f"{route.model} refuses cache marks, so it is called without them."
                self._announce(f"marks of {route.name}", notice)
                raise Failure("adapted", failure.message) from None
            raise
        if (
            episode
            and _goes_on(request)
            and (shares := self._watch.add(route, episode, answer.usage))
        ):
            self._announce(f"cache of {route.name}", _collapse(route, *shares))
        return answer


def _goes_on(request: Request) -> bool:
    """A question on the side is one message, which no later request repeats."""
    return request.episode is not None and len(request.chat.pieces) > 1


def marked(route: Route, request: Request) -> Request:
    """Marks the system prompt, which episodes share, and the end, for the next call to read.

    The end of the request before is marked too: Claude looks back only 20 blocks from a mark, and
    one turn of parallel tool calls can add more.
    """
    if not route.billing.is_marked:
        return request
    parts, mark = request.chat.parts, route.billing.mark
    marks_the_end = mark == "cache_control" and _goes_on(request)
    in_content = route.provider == "openrouter" or mark != "cache_control"
    if parts and parts[0].startswith(b'{"role":"system"'):
        parts[0] = _marked_system(parts[0], mark, in_content)
    wants_mark, marks = True, 0
    for index in range(len(parts) - 1, 0, -1) if marks_the_end else ():
        if parts[index].startswith(b'{"role":"assistant"'):
            wants_mark = True
        elif wants_mark and (part := _with_mark(parts[index], mark, in_content)):
            parts[index], wants_mark, marks = part, False, marks + 1
            if marks == 2:
                break
    return replace(request, chat=request.chat.sent_as(parts))


@lru_cache(maxsize=512)
def _marked_system(part: bytes, mark: str, in_content: bool) -> bytes:
    return _with_mark(part, mark, in_content) or part


def _with_mark(part: bytes, mark: str, in_content: bool) -> bytes | None:
    """None for a message without text, on which a mark is refused.

    OpenAI and OpenRouter read marks on a part of the content. LiteLLM reads them on the message,
    and puts them where each of Claude's hosts wants them.
    """
    message = decode(part)
    text = message.get("content")
    if not isinstance(text, str) or not text.strip():
        return None
    if in_content:
        return encode(message | {"content": [{"type": "text", "text": text, mark: MARKS[mark]}]})
    return encode(message | {mark: MARKS[mark]})


class CacheWatch:
    """Compares what a server says was cached with what it was sent in the episode's last call."""

    def __init__(self) -> None:
        self._last_prompts: OrderedDict[str, int] = OrderedDict()
        self._shortest_cached = math.inf  # many providers cache no short prompt
        self._calls = self._repeated = self._found = 0
        self._best = 0.0
        self._low_windows = 0
        self._has_told = False

    def add(self, route: Route, episode: str, usage: Usage) -> tuple[float, float] | None:
        """Returns the best share and the present one, once, when it has stayed low for a while."""
        if usage.cached_tokens and usage.prompt_tokens:
            self._shortest_cached = min(self._shortest_cached, usage.prompt_tokens)
        if not usage.prompt_tokens or self._shortest_cached == math.inf or self._has_told:
            return None
        last = self._last_prompts.pop(episode, 0)
        self._last_prompts[episode] = usage.prompt_tokens
        if len(self._last_prompts) > MOST_EPISODES:
            self._last_prompts.popitem(last=False)
        if last < self._shortest_cached:
            return None
        self._calls += 1
        self._repeated += last
        self._found += min(usage.cached_tokens or 0, last)  # vLLM reports none for a whole miss
        if self._calls < WINDOW:
            return None
        share = self._found / self._repeated
        self._calls = self._repeated = self._found = 0
        self._best = max(self._best, share)
        collapse = OWN_COLLAPSE if route.billing.is_own_server else HOSTED_COLLAPSE
        self._low_windows = self._low_windows + 1 if self._best - share > collapse else 0
        self._has_told = self._low_windows == 2
        return (self._best, share) if self._has_told else None


def _collapse(route: Route, best: float, share: float) -> str:
    cause = (
        "The concurrency is probably past what the server's cache holds: lower --max-concurrency, "
        "or add replicas."
        if route.billing.is_own_server
        else "The concurrency is probably past what its cache keeps, as episodes wait too long "
        "between calls: lower --max-concurrency."
    )
    return (
        f"The prompt cache of {route.model} now serves {share:.0%} of the tokens that a call "
        f"repeats, down from {best:.0%}. {cause}"
    )
