"""Any provider, through LiteLLM.

LiteLLM translates requests and replies, but its HTTP goes through our pool. That way its own
retries and connection caps never apply, we see what it really sends, and failures are classified
from the provider's real response rather than from an exception that has lost the detail.
"""

import json
import os
import threading
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

import httpx
import orjson
from yarl import URL

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json, decode, encode, well_formed
from seatau_harness.common.secrets import blanked
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog, logins_of
from seatau_harness.providers.prices.catalog import facts_about
from seatau_harness.providers.responses.completions import Answer, read_completion, read_response
from seatau_harness.providers.responses.failures import Failure, classify
from seatau_harness.providers.routing.adaptations import (
    Adaptation,
)
from seatau_harness.providers.routing.arguments import OPTIONAL
from seatau_harness.providers.routing.routes import KEYED, NO_KEY, Route
from seatau_harness.providers.transports import NeedsResponses, Transport, streams, wire_check
from seatau_harness.providers.transports.native import (
    restored,
    with_refusals_as_text,
    without_a_reply,
)
from seatau_harness.providers.transports.pool import Pool

ENVIRONMENT = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # it would download these three
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_MODE": "PRODUCTION",  # it would load a .env of its own choosing
    "LITELLM_LOG": "CRITICAL",
    "AIOHTTP_CONNECTOR_LIMIT": "0",
    "AIOHTTP_CONNECTOR_LIMIT_PER_HOST": "0",
    # It queues each call for logging, even under no-log. Taken 100 at a time, the queue falls
    # behind on a busy loop and holds on to every request.
    "LOGGING_WORKER_CONCURRENCY": "50000",
}
# These would refuse an argument in OpenAI's spelling, so only LiteLLM's translation is sent.
OWN_PROTOCOL = ("anthropic", "bedrock", "cohere", "gemini", "ollama", "vertex_ai")
# LiteLLM takes cache marks off some models' messages, which these gateways read as they are.
GATEWAYS = ("openrouter", "vercel_ai_gateway")
_STREAMING = ("stream", "stream_options")
_OURS_TO_SET = ("host", "content-length", "accept-encoding", "connection")
_PASSED_ON = ("x-gemini-service-tier",)
_LOADING = threading.Lock()


@dataclass
class _Attempt:
    pool: Pool
    route: Route
    request: Request
    args: Json
    log: AttemptLog
    expects_responses: bool
    body: Json | None = None
    response: Json | None = None
    headers: Mapping[str, str] = field(default_factory=dict)  # of the response
    failure: Exception | None = None

    async def post(self, outgoing: httpx.Request, body: Json) -> Json:
        route, content = self.route, outgoing.content
        url = URL(str(outgoing.url), encoded=True)
        url = url.update_query(route.query) if route.query else url
        is_responses = url.path.endswith("/responses")
        if is_responses and not self.expects_responses:
            raise NeedsResponses
        if self.request.tools and not wire_check.offers(content, self.request.tools):
            message = f"LiteLLM cannot send tools to this {route.provider} model."
            raise Failure("stop_model", message, lacks_tools=True)
        if self.args.get("stream") and (is_responses or url.path.endswith("/chat/completions")):
            # LiteLLM is not told: it gets the reply whole, as on the direct transport.
            names = _STREAMING[:1] if is_responses else _STREAMING
            body = body | {name: self.args[name] for name in names if name in self.args}
            content = encode(body)
        if route.billing.is_marked and route.provider in GATEWAYS and not is_responses:
            body = body | {"messages": _messages(self.request)}
            content = encode(body)
        self.body = body
        headers = {k: v for k, v in outgoing.headers.items() if k not in _OURS_TO_SET}
        status, self.headers, reply = await self.pool.post(url, headers, content, self.log)
        if status != 200:  # LiteLLM may have found a login that the route does not know
            reply = blanked(reply.decode(errors="replace"), logins_of(url, headers)).encode()
        response = read_response(route, status, self.headers, streams.whole(status, reply))
        return with_refusals_as_text(response) if is_responses else response


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


class _Tap(httpx.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        attempt = _attempt.get()
        body: Any = _json(await request.aread()) if attempt else None
        if attempt is None or not wire_check.is_model_request(request.url.path, body):
            return await super().handle_async_request(request)  # a login, or the host program's
        if attempt.failure is None:
            try:
                attempt.response = attempt.response or await attempt.post(request, body)
            except (Failure, NeedsResponses) as failure:
                attempt.failure = failure
            else:
                headers = {k: v for k, v in attempt.headers.items() if k.lower() in _PASSED_ON}
                headers["content-type"] = "application/json"
                return httpx.Response(200, headers=headers, content=encode(attempt.response))
        raise RuntimeError("The attempt has failed")


def _json(content: bytes) -> Any:
    try:
        return decode(content)
    except ValueError:
        return None


@cache
def _import_litellm() -> Any:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import litellm
    from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

    litellm.suppress_debug_info = True
    # Providers built on OpenAI's SDK use this session, and the rest post through a handler. One
    # can be passed with a call, but the Responses bridge and some providers ignore it.
    litellm.aclient_session = litellm.aclient_session or httpx.AsyncClient(transport=_Tap())
    tapped, post = AsyncHTTPHandler(), AsyncHTTPHandler.post
    tapped.client = httpx.AsyncClient(transport=_Tap())

    @wraps(post)
    async def post_through_tap(handler: AsyncHTTPHandler, *args: Any, **kwargs: Any) -> Any:
        return await post(tapped if _attempt.get() else handler, *args, **kwargs)

    AsyncHTTPHandler.post = post_through_tap
    return litellm


class LiteLLMTransport(Transport):
    """For one route. With `responses`, its requests go to the Responses API."""

    def __init__(self, pool: Pool, route: Route, responses: bool) -> None:
        self._litellm = litellm = self.load()
        self._pool, self._responses = pool, responses
        self._wire: tuple[Json, Json] | None = None  # the arguments given, and those sent
        providers = [getattr(name, "value", name) for name in litellm.provider_list]
        if route.provider not in providers:
            hint = f" For a server of your own, write hosted_vllm/{route.model}."
            raise InputError(f"{unknown('provider', route.provider, providers)}{hint}")
        if route.provider == "openai" and route.bare_model in litellm.model_cost:
            # Where its table is silent, LiteLLM would send the system prompt as the user's.
            litellm.model_cost[route.bare_model].setdefault("supports_system_messages", True)
        self._unlisted = self._unlisted_arguments(route)

    @staticmethod
    def load() -> Any:
        """It takes seconds."""
        warnings.filterwarnings("ignore", "Pydantic serializer warnings|.*the `ReadOnly` qualifier")
        with _LOADING:
            return _import_litellm()

    def _unlisted_arguments(self, route: Route) -> set[str]:
        """Those that LiteLLM would drop just because its table does not know the model."""
        supported = self._litellm.get_supported_openai_params(route.bare_model, route.provider)
        unlisted = {"tools", "tool_choice"}
        is_known = bool(facts_about(route.provider, route.bare_model))
        if not is_known and not route.provider.startswith(OWN_PROTOCOL):
            unlisted |= set(self._litellm.OPENAI_CHAT_COMPLETION_PARAMS) - set(OPTIONAL)
        return unlisted - set(supported) if supported else set()

    def as_sent(self, adaptations: list[str], args: Json) -> tuple[list[str], Json]:
        """These, with the changes that LiteLLM has been seen to make."""
        given, sent = self._wire or (args, args)
        ignored = (*_STREAMING, *self._litellm.types.utils.all_litellm_params)
        changes = [
            f"{name} is sent as {sent[name]} by LiteLLM"
            if name in sent
            else f"{name} is left out by LiteLLM"
            for name, value in given.items()
            if name not in ignored and sent.get(name) != value
        ]
        kept = [
            a
            for a in adaptations
            if a not in changes and (a != Adaptation.STREAM or "stream" in sent)
        ]
        numbers = {name: value for name, value in sent.items() if isinstance(value, int | float)}
        return kept + changes, {n: numbers.get(n, v) for n, v in args.items() if n in sent}

    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        attempt = _Attempt(self._pool, route, request, args, log, self._responses)
        token = _attempt.set(attempt)
        try:
            response = await self._litellm.acompletion(**self._arguments(route, request, args))
        except Exception as error:
            if attempt.failure:
                raise attempt.failure from None
            if not attempt.response:
                raise _failure(route, error) from None
            response = None
        finally:
            _attempt.reset(token)
            if log.shows_bodies and not (attempt.response or attempt.failure):
                tools = request.tools.schemas if request.tools else None
                asked = args | {"messages": _messages(request), "tools": tools}
                log.through_litellm("gave LiteLLM", asked)
        if attempt.body:
            self._wire = args, wire_check.on_the_wire(args, attempt.body)
        if attempt.response and response is None:
            return read_completion(route, without_a_reply(attempt.response))
        completion = response.model_dump()
        if log.shows_bodies and not attempt.response:
            log.through_litellm("LiteLLM returned", completion)
        if attempt.response:
            completion = restored(completion, attempt.response)
        answer = read_completion(route, completion)
        for choice in (completion.get("choices") or ()) if self._responses else ():
            _carry_phase(answer, choice["message"])
        return answer

    async def call(self, function: str, route: Route, args: Json) -> Any:
        """Call another of LiteLLM's functions, such as `aspeech`, which does its own HTTP."""
        try:
            return await getattr(self._litellm, function)(**self._connected(route, args))
        except Exception as error:
            raise _failure(route, error) from None

    def _connected(self, route: Route, args: Json) -> Json:
        bridge = "responses/" if self._responses else ""
        ours = (*_STREAMING, "extra_query")
        arguments = {k: v for k, v in (args | route.connection).items() if k not in ours}
        return arguments | {
            "model": f"{route.provider}/{bridge}{route.bare_model}",
            "api_base": route.api_base and route.api_base.partition("?")[0],
            "api_key": route.api_key or (NO_KEY if route.provider in KEYED else None),
            "timeout": route.timeout + 86_400,  # the client keeps the deadline
            "drop_params": True,
            "num_retries": 0,
            "max_retries": 0,
            "no-log": True,
        }

    def _arguments(self, route: Route, request: Request, args: Json) -> Json:
        arguments = self._connected(route, args) | {"messages": _messages(request)}
        if request.tools:
            tools = decode(request.tools.encoded)  # afresh, because LiteLLM edits schemas in place
            for tool in tools if self._responses else ():
                # Unlike chat completions, that API would otherwise make every parameter required.
                tool["function"].setdefault("strict", False)
            arguments["tools"] = tools
            if request.tool_choice != "auto" or "tool_choice" not in self._unlisted:
                arguments["tool_choice"] = request.tool_choice
        if forced := self._unlisted & arguments.keys():
            arguments["allowed_openai_params"] = [*forced, *args.get("allowed_openai_params", ())]
        return arguments


def _messages(request: Request) -> Any:
    """LiteLLM cannot encode a lone surrogate. orjson refuses one too, which is a cheap test."""
    text = request.chat.to_json()
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return decode(well_formed(json.dumps(decode(text), ensure_ascii=False)))


def _carry_phase(answer: Answer, message: Json) -> None:
    """Without it, the model takes its own earlier remarks for final answers."""
    if phase := (message.get("provider_specific_fields") or {}).get("phase"):
        answer.reply.carried.setdefault("provider_specific_fields", {})["phase"] = phase


def _failure(route: Route, error: Exception) -> Failure:
    """For a call that failed before it reached our pool, or never went through it."""
    text = route.scrub(str(error))
    headers = getattr(error, "litellm_response_headers", None) or {}
    status = getattr(error, "status_code", None)
    if "credentials" in text.lower() or isinstance(error.__context__, ImportError):
        return Failure("stop", f"LiteLLM cannot log in to {route.provider}: {text[:400]}")
    return classify(status if isinstance(status, int) else 500, httpx.Headers(headers), text)
