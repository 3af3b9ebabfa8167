"""What an outside agent holds of its episode.

A session has what a model would be sent, and a way to make moves. It has no reference
to the task or to the conversation, so it cannot give away the answers.
"""

import json
import math
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from pydantic import NonNegativeFloat, NonNegativeInt, validate_call

from seatau_harness.common.jsontext import Json, well_formed
from seatau_harness.domains.messages import Message
from seatau_harness.store.values import Usage

Arguments = Mapping[str, Any] | str | None
# Takes text for the user, or calls, each a name and its arguments as JSON text. Returns the user's
# reply or the results, and nothing after the end.
TakeMove = Callable[[str | None, list[tuple[str, str]]], Coroutine[Any, Any, list[Message]]]
Serve = Callable[["AgentSession"], AbstractAsyncContextManager[str]]


@dataclass(eq=False)
class AgentSession:
    """One conversation, from the agent's side. Moves made at the same time are taken in order."""

    episode_id: str
    domain: str
    language: str  # the code of the language that the agent is expected to speak
    seed: int | None
    policy: str = field(repr=False)
    system_prompt: str = field(repr=False)
    tools: list[Json] = field(repr=False)  # chat-completion schemas
    messages: list[Json] = field(repr=False)  # the chat so far, as a model would be sent it
    first_message: str
    _move: TakeMove = field(repr=False)
    _report: Callable[[Usage], object] = field(repr=False)
    _serve: Serve = field(repr=False)

    async def say(self, text: str) -> str | None:
        """Write to the user. Returns the answer, or None once the conversation is over."""
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f"The agent's message should be some text, not {text!r:.100}")
        answers = await self._move(well_formed(text), [])
        return answers[-1].content if answers else None

    async def call(self, name: str, arguments: Arguments = None) -> str:
        """Run a tool. Returns its reply, which starts with `Error` if the call was refused."""
        [result] = await self.call_many([(name, arguments)])
        return result

    async def call_many(self, calls: Iterable[tuple[str, Arguments]]) -> list[str]:
        """Run several tools in one step, as a model's parallel calls are."""
        return [result.content or "" for result in await self.results_of(calls)]

    async def results_of(self, calls: Iterable[tuple[str, Arguments]]) -> list[Message]:
        """As `call_many`, with each reply as a `Message`, which says whether it is an `error`."""
        written = [(well_formed(name), _as_json(arguments)) for name, arguments in calls]
        return await self._move(None, written) if written else []

    def mcp(self) -> AbstractAsyncContextManager[str]:
        """`async with session.mcp() as url` serves this episode's tools at an MCP address."""
        return self._serve(self)

    @validate_call
    def report_usage(
        self,
        *,
        prompt_tokens: NonNegativeInt | None = None,
        completion_tokens: NonNegativeInt | None = None,
        cached_tokens: NonNegativeInt | None = None,
        reasoning_tokens: NonNegativeInt | None = None,
        cost: NonNegativeFloat | None = None,
    ) -> None:
        """Add to the episode's account what the agent has used since its last report."""
        if cost == math.inf:
            raise ValueError("A cost should be a finite number of dollars")
        self._report(Usage(prompt_tokens, cached_tokens, completion_tokens, reasoning_tokens, cost))


def _as_json(arguments: Arguments) -> str:
    if isinstance(arguments, str):  # as a model wrote them, and so perhaps malformed
        return arguments
    return json.dumps(dict(arguments or {}))
