"""Sends one route's requests in the shape that its endpoint takes, and learns that shape.

What has been learnt is kept in `Route.adaptations`, so a worker that is handed the route starts
with it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import anyio

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.common.secrets import blanked, looks_like_a_secret
from seatau_harness.conversation.chat import SPEECH_ROLES, RawCall, Reply, Request
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer, fill_blank_arguments
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.adaptations import (
    Adaptation,
    adapted_args,
    adapted_request,
    demanded_by,
    left_out,
    together,
)
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.prompt_cache import PromptCaching
from seatau_harness.providers.spending.reply_limit import ReplyLimit, reply_cap
from seatau_harness.providers.transports import NeedsResponses, Transport
from seatau_harness.providers.transports.simulated import SimulatedTransport

if TYPE_CHECKING:
    from seatau_harness.providers.transports.pool import Pool

NO_TOOLS = {
    "agent": "use --agent act or --agent react, which put the tools in the prompt",
    "user": "choose a --user-llm that has it: in these domains the user calls tools too",
}


class RequestShape(NamedTuple):
    """How the requests of a route go out. It is reported once a reply has come with it."""

    adaptations: list[str]
    sent_args: Json


class Adapter:
    def __init__(
        self,
        route: Route,
        pool: "Pool",
        report: Callable[[str, RequestShape], None],
        announce: Callable[[str, str], None],
    ) -> None:
        self._caching = PromptCaching(route, announce)
        self._route, self._pool, self._report = route, pool, report
        self._keys = [secret for secret in route.secrets if looks_like_a_secret(secret)]
        self._reported: RequestShape | None = None
        self._has_blank_arguments = False
        # A change to what the model reads is tried on the refused request before any other.
        self._trials: dict[bytes, list[str]] = {}
        self._adapt()

    @property
    def is_behind(self) -> bool:
        return self._adaptations != self._route.adaptations.current

    async def catch_up(self) -> None:
        """Take on new adaptations before an attempt, so that no deadline counts loading LiteLLM."""
        if Adaptation.RESPONSES in self._route.adaptations.current:
            from seatau_harness.providers.transports.through_litellm import LiteLLMTransport

            await anyio.to_thread.run_sync(LiteLLMTransport.load)
        self._adapt()

    def _adapt(self) -> None:
        route = self._route
        self._adaptations = adaptations = route.adaptations.current
        self._args = adapted_args(route.provider, route.sent_args, adaptations)
        self._takes_seed = left_out("seed") not in adaptations
        self._transport = _transport_for(route, self._pool, Adaptation.RESPONSES in adaptations)

    async def send(
        self, request: Request, seed: int | None, log: AttemptLog, limit: ReplyLimit | None = None
    ) -> Answer:
        """One HTTP request. A refusal that another shape may meet is raised as `adapted`."""
        route, adaptations, transport = self._route, self._adaptations, self._transport
        if self._trials:
            adaptations = together(adaptations, self._trials.get(request.digest, ()))
        plain_args = args = self._args
        if route.secret_args:
            args = args | route.secret_args
        if seed is not None and self._takes_seed:
            args = args | {"seed": seed}
        sent = adapted_request(request, adaptations) if adaptations else request
        limited = limit.applied_to(args) if limit else args
        try:
            answer = await self._caching.send(transport, sent, limited, log)
        except NeedsResponses:
            route.adaptations.learn([Adaptation.RESPONSES])
            raise Failure("adapted", "LiteLLM takes this model to the Responses API.") from None
        except Failure as failure:
            for demand in demands_in(failure):
                if demand not in adaptations and self._meet(demand, request, sent, args):
                    raise Failure("adapted", f"{failure.message} Next, {demand}.") from None
            if limit and (doubt := limit.blamed_for(failure)):
                raise doubt from None
            self._trials.pop(request.digest, None)
            if route.withheld_key and failure.status in (401, 403):
                failure.message += f" {_withheld_key_advice(route)}"
            if failure.lacks_tools:
                failure.message += f" {no_tools_advice(route)}"
            raise
        if limit:
            limit.check(answer)
        if self._trials and self._trials.pop(request.digest, []):
            route.adaptations.learn(adaptations)
        fill_blank_arguments(answer, request.tools)
        if not (limit and reply_cap(route)):  # or ours would be recorded as the user's limit
            self._note(adaptations, plain_args, transport, answer)
        if self._keys:
            answer.reply = _without_echoes(answer.reply, request, self._keys)
        return answer

    def _meet(self, demand: str, request: Request, sent: Request, args: Json) -> bool:
        """False if that adaptation would change nothing in this request."""
        if demand in (Adaptation.RESPONSES, Adaptation.STREAM, *map(left_out, args)):
            self._route.adaptations.learn([demand])
        elif adapted_request(sent, [demand]) is not sent:
            self._trials.setdefault(request.digest, []).append(demand)
        else:
            return False
        return True

    def _note(
        self, adaptations: tuple[str, ...], args: Json, transport: Transport, answer: Answer
    ) -> None:
        made, sent_args = transport.as_sent(list(adaptations), args)
        self._has_blank_arguments |= answer.has_blank_arguments
        if self._has_blank_arguments:
            made = [*made, Adaptation.BLANK_ARGUMENTS.value]
        if (made, sent_args) != self._reported:
            self._reported = shape = RequestShape(made, sent_args)
            self._report(self._route.name, shape)


def demands_in(failure: Failure) -> list[str]:
    """Return the adaptations that may get past a failure. Templates fail with 500, not only 400."""
    if failure.kind not in ("refused", "retry", "stop_model", "argument"):
        return []
    refused = [left_out(failure.argument)] if failure.kind == "argument" else []
    return demanded_by(failure.status, failure.body) + refused


def _transport_for(route: Route, pool: "Pool", uses_responses: bool) -> Transport:
    """Choose a route's transport. Some need numpy or httpx, which most sweeps start without."""
    if route.role in SPEECH_ROLES:
        from seatau_harness.providers.transports.speech import SpeechTransport

        return SpeechTransport(pool, route)
    if route.provider == SCRIPTED:
        return SimulatedTransport()
    if route.role == "embedding":
        from seatau_harness.providers.transports.embeddings import EmbeddingTransport

        return EmbeddingTransport(pool)
    if route.is_direct and not uses_responses:
        from seatau_harness.providers.transports.direct import DirectTransport

        return DirectTransport(pool)
    from seatau_harness.providers.transports.through_litellm import LiteLLMTransport

    return LiteLLMTransport(pool, route, uses_responses)


def no_tools_advice(route: Route) -> str:
    return (
        "Start the server with tool calling and a chat template that has tools (vLLM: "
        "--enable-auto-tool-choice --tool-call-parser PARSER; llama.cpp: --jinja "
        f"--chat-template-file FILE), or {NO_TOOLS.get(route.role, 'choose another model')}."
    )


def _withheld_key_advice(route: Route) -> str:
    return (
        f"{route.withheld_key} is not sent unencrypted to another machine. Use https://, or name "
        f"""this endpoint's key among the model's arguments: {{"api_key_env": "VARIABLE"}}."""
    )


def _without_echoes(reply: Reply, request: Request, keys: list[str]) -> Reply:
    """A key in a reply is the server's echo, unless the model was shown that very text."""
    text = encode(
        [reply.content, [list(call) for call in reply.tool_calls], reply.carried]
    ).decode()
    if not (found := [key for key in keys if key in text]):
        return reply
    shown = request.chat.to_json() + (request.tools.encoded if request.tools else b"")
    echoed = [key for key in found if key.encode() not in shown]
    content, calls, carried = decode(blanked(text, echoed))
    blanked_calls = tuple(RawCall(*call) for call in calls)
    return replace(reply, content=content, tool_calls=blanked_calls, carried=carried)
