"""An agent at a URL, spoken to over A2A. To the rest of the harness it is an agent function.

An episode is one A2A context. A message is never sent twice unless the agent has said that it did
not take it, since the agent may already have acted on it.
"""

import math
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4

import anyio
import httpx
from a2a import types
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.utils.errors import A2AError, TaskNotFoundError
from google.protobuf.json_format import ParseError  # type: ignore[import-untyped]

from seatau_harness.agents.a2a_context import A2AContext, text_of
from seatau_harness.agents.faults import AgentError, Refused, Unavailable
from seatau_harness.agents.framing import FRAMINGS
from seatau_harness.agents.session import AgentSession
from seatau_harness.agents.text_calls import read_reply
from seatau_harness.common.background import background_tasks
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import safe_error
from seatau_harness.conversation.registry import AgentFunction
from seatau_harness.providers.policy.decide import Blame, History, Stop
from seatau_harness.providers.policy.loop import obey
from seatau_harness.providers.responses.failures import LONGEST_MESSAGE, Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.values import Usage

BINDINGS = ["JSONRPC", "HTTP+JSON"]
CARD_SECONDS = 30.0
WATCH_SECONDS = 0.2
FORGOT = "It has restarted, and lost the conversation"


class RemoteAgent:
    def __init__(self, route: Route, settings: SweepSettings) -> None:
        self._route, self._settings = route, settings
        self._framing = FRAMINGS[route.args.get("framing", "default")]
        self._tls = httpx.create_ssl_context()  # once: it takes tens of milliseconds
        self._outages, self._next_look = 0, 0.0
        self._moved = ""  # says where its card points, if that is elsewhere

    @asynccontextmanager
    async def connect(self, *, is_preflight: bool = False) -> AsyncIterator[AgentFunction]:
        """Read the agent's card, and yield the function that plays one episode."""
        route = self._route
        login = {"Authorization": f"Bearer {route.api_key}"} if route.api_key else {}
        # A client for each episode, since the time that httpx's pool takes grows with its size.
        async with _WithoutTimestamps(
            headers=login | route.connection.get("extra_headers", {}),
            verify=self._tls,
            timeout=httpx.Timeout(None, connect=CARD_SECONDS),
            limits=httpx.Limits(keepalive_expiry=1),  # servers close idle connections soon after
        ) as http:
            factory = ClientFactory(
                ClientConfig(
                    streaming=False, httpx_client=http, supported_protocol_bindings=BINDINGS
                )
            )
            resolver = A2ACardResolver(http, route.api_base or "")
            read_card = partial(resolver.get_agent_card, http_kwargs={"timeout": CARD_SECONDS})
            with self._errors(is_card=True):
                client = factory.create(self._at_the_given_origin(await read_card()))
            if is_preflight and self._moved:
                with (
                    suppress(AgentError, Unavailable),  # any answer shows that it is there
                    anyio.move_on_after(CARD_SECONDS),
                    self._errors(),
                ):
                    await client.get_task(types.GetTaskRequest(id=str(uuid4())))
            async with background_tasks() as tasks:
                tasks.start_soon(self._watch, read_card)
                yield partial(self._play, client, self._outages)

    def _at_the_given_origin(self, card: types.AgentCard) -> types.AgentCard:
        """A card may name a container's inner address, or that of another deployment."""
        given = httpx.URL(self._route.api_base or "")
        base = given.path.rstrip("/")
        for interface in card.supported_interfaces:
            if interface.protocol_binding not in BINDINGS:
                continue
            named = httpx.URL(interface.url)
            if (named.scheme, named.netloc) != (given.scheme, given.netloc):
                is_within = f"{named.path}/".startswith(f"{base}/")
                used = given.copy_with(path=named.path if is_within else base + named.path)
                interface.url = str(used)
                self._moved = (
                    f" Its card names {_shown(named)}, but only the origin that was given is "
                    f"spoken to, at {_shown(used)}. Give its true address, or correct the card."
                )
        return card

    async def _play(self, client: Client, outages: int, session: AgentSession) -> None:
        context = A2AContext(client, self._persist)
        async with session.mcp() as url:
            about = {"episode_id": session.episode_id, "mcp_url": url, "domain": session.domain}
            about["language"] = session.language
            told: Json = {"policy": session.policy, "system_prompt": session.system_prompt}
            texts = self._framing.opening(session, url)
            for turn in count():
                if self._outages != outages:
                    raise Unavailable(self._named("It was down, and may have lost its state"))
                with self._errors():
                    contents = await context.send(texts, about | told | {"turn": turn})
                for content in contents:
                    if "usage" in content.metadata:
                        usage = content.metadata["usage"]
                        session.report_usage(**{k: usage[k] for k in Usage._fields if k in usage})
                if not (text := text_of(contents)).strip():
                    raise AgentError(self._named("Its reply holds no text"))
                if not isinstance(action := read_reply(text), str):
                    texts = self._framing.results(action, await session.call_many(action))
                elif (answer := await session.say(action)) is not None:
                    texts = [answer]
                else:
                    return
                told = {}

    async def _persist(self, request: Callable[[], Awaitable[Any]]) -> Any:
        """Make a request, and again while the agent answers 429, for a part of its timeout."""
        with anyio.CancelScope() as waiting:
            work = _Request(
                request, waiting, anyio.current_time() + self._settings.agent_timeout / 4
            )
            return await obey(work, History(max_retries=sys.maxsize), self._settings.retry_delay)
        raise Unavailable(self._named("HTTP 429"))

    async def _watch(self, read_card: Callable[[], Awaitable[object]]) -> None:
        """Notice a restart that comes between two messages. The live episodes take turns."""
        while True:
            await anyio.sleep(WATCH_SECONDS)
            if time.monotonic() >= self._next_look:
                self._next_look = time.monotonic() + WATCH_SECONDS
                with suppress(Unavailable, Refused), self._errors(is_card=True):
                    await read_card()

    @contextmanager
    def _errors(self, *, is_card: bool = False) -> Iterator[None]:
        try:
            yield
        except TaskNotFoundError:
            raise Unavailable(self._named(FORGOT)) from None
        except (A2AError, ValueError, ParseError, httpx.InvalidURL) as error:
            cause, status = error.__cause__, _status(error)
            message = f"HTTP {status}" if status else str(cause or error) or type(cause).__name__
            if is_card:
                message = f"Its agent card cannot be read: {message}"
            message = self._named(message)
            if status in (401, 403):
                raise Refused(f"{message} Put its key in REMOTE_API_KEY.") from None
            self._outages += isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout)
            if isinstance(cause, httpx.RequestError) or status in (408, 429) or status >= 500:
                raise Unavailable(message) from None
            if is_card or status in (404, 405) or 300 <= status < 400:
                raise Refused(message + self._moved) from None
            raise AgentError(message) from None

    def _named(self, problem: str) -> str:
        problem = safe_error(problem, self._route.secrets)[:LONGEST_MESSAGE].rstrip(".")
        return f"{self._route.model} at {self._route.host}: {problem}."


@dataclass
class _Request:
    """An A2A request, for `obey`. Its waits end at `deadline`, but no attempt is cut short."""

    send: Callable[[], Awaitable[Any]]
    waiting: anyio.CancelScope
    deadline: float

    async def attempt(self, history: History) -> Any:
        self.waiting.deadline = math.inf
        try:
            return await self.send()
        except A2AError as error:
            if _status(error) != 429:
                raise
        self.waiting.deadline = self.deadline
        raise Failure("retry", "HTTP 429")

    async def hold(self, failure: Failure, is_final: bool) -> bool:
        return False  # an outage is the episode's to wait out

    def end(self, failure: Failure, decision: Blame | Stop) -> Any:
        raise Unavailable(failure.message)


class _WithoutTimestamps(httpx.AsyncClient):
    """Drops the time of a task's status. fasta2a gives it no zone, which the SDK cannot parse."""

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        response = await super().send(request, **options)
        if not (response.is_success and b'"timestamp"' in response.content):
            return response
        with suppress(ValueError, RecursionError, AttributeError, KeyError, TypeError):
            body = response.json()
            result = body.get("result", body)
            del result.get("task", result)["status"]["timestamp"]
            return httpx.Response(response.status_code, json=body, request=request)
        return response


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None))


def _status(error: BaseException) -> int:
    cause = error.__cause__
    return cause.response.status_code if isinstance(cause, httpx.HTTPStatusError) else 0
