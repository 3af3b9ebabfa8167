"""Any provider, through LiteLLM.

LiteLLM translates requests and replies, but its HTTP goes through our pool wherever it lets us.
That way its own retries and connection caps never apply, and failures are classified from the
provider's real response rather than from an exception that has lost the detail.
"""

import json
import os
import warnings
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx
import orjson
from yarl import URL

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json, decode, encode, well_formed
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.completions import Answer, read_completion, read_response
from seatau_harness.providers.failures import Failure, classify
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.routes import DIRECT, KEYED, Route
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
# These take an HTTP client with each call. Those built on OpenAI's SDK take `aclient_session`.
TAKE_A_CLIENT = ("anthropic", "bedrock", "gemini", "hosted_vllm", "openrouter", "vertex_ai")
NO_KEY = "none"  # for a server that needs none; LiteLLM would refuse to start
_OURS_TO_SET = ("host", "content-length", "accept-encoding", "connection")


@dataclass
class _Attempt:
    pool: Pool
    route: Route
    log: AttemptLog
    response: Json | None = None
    failure: Failure | None = None


_attempt: ContextVar[_Attempt | None] = ContextVar("attempt", default=None)


class _Tap(httpx.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        attempt = _attempt.get()
        if attempt is None or request.method != "POST":  # the host program's own use of LiteLLM
            return await super().handle_async_request(request)
        if attempt.failure is None:
            headers = {k: v for k, v in request.headers.items() if k not in _OURS_TO_SET}
            url = URL(str(request.url), encoded=True)
            try:
                response = await attempt.pool.post(url, headers, await request.aread(), attempt.log)
                attempt.response = read_response(attempt.route, *response)
            except Failure as failure:
                attempt.failure = failure
            else:
                kind = {"content-type": "application/json"}
                return httpx.Response(200, headers=kind, content=encode(attempt.response))
        raise RuntimeError("The attempt has failed")


def _import_litellm() -> Any:
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import litellm

    litellm.suppress_debug_info = True
    litellm.aclient_session = litellm.aclient_session or httpx.AsyncClient(transport=_Tap())
    warnings.filterwarnings("ignore", "Pydantic serializer warnings|.*the `ReadOnly` qualifier")
    return litellm


class LiteLLMTransport:
    def __init__(self, pool: Pool) -> None:
        self._litellm = _import_litellm()
        from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

        self._pool = pool
        self._client = AsyncHTTPHandler()
        self._client.client = httpx.AsyncClient(transport=_Tap())

    def acceptable(self, route: Route) -> Json:
        """The route's arguments without those that LiteLLM would drop."""
        providers = [getattr(name, "value", name) for name in self._litellm.provider_list]
        if route.provider not in providers:
            hint = f" For a server of your own, write hosted_vllm/{route.model}."
            raise InputError(f"{unknown('provider', route.provider, providers)}{hint}")
        if route.provider == "openai" and route.bare_model in self._litellm.model_cost:
            # Where its table is silent, LiteLLM would send the system prompt as the user's.
            self._litellm.model_cost[route.bare_model].setdefault("supports_system_messages", True)
        supported = self._litellm.get_supported_openai_params(route.bare_model, route.provider)
        if route.provider in DIRECT or not supported:
            return route.sent_args
        dropped = set(self._litellm.OPENAI_CHAT_COMPLETION_PARAMS) - set(supported)
        return {name: value for name, value in route.sent_args.items() if name not in dropped}

    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        attempt = _Attempt(self._pool, route, log)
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
        # A response that is in OpenAI's form already says more than LiteLLM's copy of it.
        if attempt.response and ("choices" in attempt.response or response is None):
            return read_completion(route, attempt.response)
        completion = response.model_dump()
        if log.shows_bodies and not attempt.response:
            log.through_litellm("LiteLLM returned", completion)
        return read_completion(route, completion)

    def _arguments(self, route: Route, request: Request, args: Json) -> Json:
        arguments = args | route.connection
        arguments |= {
            "model": f"{route.provider}/{route.bare_model}",
            "messages": _messages(request),
            "api_base": route.api_base,
            "api_key": route.api_key or (NO_KEY if route.provider in KEYED else None),
            "timeout": route.timeout,
            "drop_params": True,
            "num_retries": 0,
            "max_retries": 0,
            "no-log": True,
        }
        if request.tools:  # decoded afresh, because LiteLLM edits schemas in place
            arguments |= {
                "tools": decode(request.tools.encoded),
                "tool_choice": request.tool_choice,
            }
        if route.provider in TAKE_A_CLIENT:
            arguments["client"] = self._client
        return arguments


def _messages(request: Request) -> Any:
    """LiteLLM cannot encode a lone surrogate. orjson refuses one too, which is a cheap test."""
    text = request.chat.to_json()
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return decode(well_formed(json.dumps(decode(text), ensure_ascii=False)))


def _failure(route: Route, error: Exception) -> Failure:
    """For a call that failed before it reached our pool, or never went through it."""
    text = route.scrub(str(error))
    headers = getattr(error, "litellm_response_headers", None) or {}
    status = getattr(error, "status_code", None)
    if "credentials" in text.lower() or isinstance(error.__context__, ImportError):
        return Failure("stop", f"LiteLLM cannot log in to {route.provider}: {text[:400]}")
    return classify(status if isinstance(status, int) else 500, httpx.Headers(headers), text)
