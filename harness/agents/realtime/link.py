"""The line to a realtime agent, which keeps the call's clock: a WebSocket, or a scripted agent."""

import asyncio
import random
import ssl
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import cache
from typing import Protocol

import aiohttp
import anyio

from seatau_harness.agents.faults import Refused, Unavailable
from seatau_harness.common.background import background_tasks
from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.providers.responses.failures import Failure, classify
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports.direct import address
from seatau_harness.providers.transports.network import proxy_for, tls_context
from seatau_harness.scripted.realtime import ScriptedRealtime

LARGEST_EVENT = 32_000_000
HEARTBEAT_SECONDS = 40
CONNECT_SECONDS = 30


class Crowded(Unavailable):
    """The server has too many calls at once."""


class Late(Crowded):
    """This machine has, and has spoilt the timing of this one."""


class AgentLink(Protocol):
    async def ask(self, events: Sequence[Json], until: str) -> list[Json]:
        """Send events off the clock. Returns what comes, up to an error or an event of a type."""

    async def tick(self, events: Sequence[Json]) -> tuple[list[Json], bool]:
        """Send a tick's events. Returns those that came in it, and whether we were late."""

    def pause(self) -> None:
        """Let the clock stand still until the next tick."""


class Listener(Protocol):
    """Hears of each event as it arrives, even while the clock stands still."""

    host: str

    @property
    def awaits_response(self) -> bool: ...

    def note(self, event: Json) -> None: ...

    def close(self) -> None: ...


class ScriptedLink:
    """Its ticks take no time."""

    def __init__(self, agent: ScriptedRealtime, listener: Listener) -> None:
        self._agent, self._listener, self._ticks = agent, listener, 0

    async def ask(self, events: Sequence[Json], until: str) -> list[Json]:
        answers = [answer for event in events for answer in self._agent.answer(event)]
        for answer in answers:
            self._listener.note(answer)
        return answers

    async def tick(self, events: Sequence[Json]) -> tuple[list[Json], bool]:
        self._ticks += 1
        if self._ticks % 16 == 0:  # real calls beside it have to keep time
            await asyncio.sleep(0)
        return await self.ask(events, ""), False

    def pause(self) -> None:
        pass


class Clock:
    """Keeps a call to real time. After a delay it goes on from there, and never hurries."""

    def __init__(self, tick_seconds: float, now: Callable[[], float] = time.monotonic) -> None:
        self._half, self._now = tick_seconds / 2, now
        self._due: float | None = None

    def pause(self) -> None:
        self._due = None

    async def wait_half_a_tick(self) -> bool:
        """Return whether it woke more than half a tick late."""
        self._due = due = (self._now() if self._due is None else self._due) + self._half
        await asyncio.sleep(due - self._now())
        if is_late := self._now() - due > self._half:
            self._due = self._now()
        return is_late


class SocketLink:
    def __init__(
        self, socket: aiohttp.ClientWebSocketResponse, route: Route, tick_seconds: float
    ) -> None:
        self._socket, self._route, self._clock = socket, route, Clock(tick_seconds)
        self._arrived: list[Json] = []
        self._news = asyncio.Event()
        self._end: str | None = None  # why nothing more will come
        self.pause = self._clock.pause

    async def ask(self, events: Sequence[Json], until: str) -> list[Json]:
        await self._send(events)
        with anyio.move_on_after(self._route.timeout):
            while not (self._end or any(one["type"] in (until, "error") for one in self._arrived)):
                self._news.clear()
                await self._news.wait()
            return self._taken()
        raise Unavailable(f"No {until} within {self._route.timeout:g} s (--request-timeout).")

    async def tick(self, events: Sequence[Json]) -> tuple[list[Json], bool]:
        """The audio leaves in mid-tick, so on average it is neither early nor late."""
        *first, audio = events
        await self._send(first)
        is_late = await self._clock.wait_half_a_tick()
        await self._send([audio])
        is_late |= await self._clock.wait_half_a_tick()
        return self._taken(), is_late

    async def listen(self, listener: Listener) -> None:
        """Collect events until the socket ends."""
        try:
            while not self._end:
                self._end = await self._receive(listener)
                self._news.set()
        finally:
            listener.close()

    async def _receive(self, listener: Listener) -> str | None:
        try:
            message = await self._socket.receive(self._route.timeout)
        except TimeoutError:
            late = f"A response stalled for {self._route.timeout:g} s (--request-timeout)."
            return late if listener.awaits_response else None
        if message.type not in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY):
            cause = message.extra or self._socket.exception() or self._socket.close_code
            return f"The connection was closed in the middle of a call ({cause})."
        try:
            event = decode(message.data)
            event["type"] += ""
            listener.note(event)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return f"A frame is not a Realtime event: {message.data[:200]!r}"
        self._arrived.append(event)
        return None

    def _taken(self) -> list[Json]:
        events, self._arrived = self._arrived, []
        if self._end and not any(one["type"] == "error" for one in events):  # which says more
            raise Unavailable(self._end)
        return events

    async def _send(self, events: Sequence[Json]) -> None:
        try:
            for event in events:
                await self._socket.send_frame(encode(event), aiohttp.WSMsgType.TEXT)
        except (aiohttp.ClientError, OSError) as error:
            self._end = self._end or f"The connection was lost in the middle of a call ({error})."


@asynccontextmanager
async def connect(
    route: Route, listener: Listener, tick_seconds: float
) -> AsyncIterator[AgentLink]:
    """Open a session's socket. Raises `Refused` or `Unavailable`."""
    if route.replicas:
        route = random.choice([one for one in route.replicas if one.host not in route.left_out])
    listener.host = route.host
    url, headers = address(route, "/realtime")
    url = url.with_path(url.path.replace("/realtime/realtime", "/realtime"), keep_query=True)
    timeout = aiohttp.ClientTimeout(total=CONNECT_SECONDS)
    async with aiohttp.ClientSession(timeout=timeout) as client:
        try:
            socket = await client.ws_connect(
                url.update_query(model=route.bare_model),
                headers=headers,
                proxy=proxy_for(url),
                ssl=_tls() if url.scheme == "https" else True,
                heartbeat=HEARTBEAT_SECONDS,
                max_msg_size=LARGEST_EVENT,
                timeout=aiohttp.ClientWSTimeout(ws_close=1),
            )
        except aiohttp.WSServerHandshakeError as error:
            said = {name.lower(): value for name, value in (error.headers or {}).items()}
            body = "It opens no Realtime WebSocket here."
            raise error_for(classify(error.status, said, body), is_setting_up=True) from None
        except ssl.SSLCertVerificationError as error:
            advice = "Set SSL_CERT_FILE to a bundle that holds its authority."
            raise Refused(f"The certificate is not trusted. {advice} {error}") from None
        except Failure as failure:
            raise Refused(failure.message) from None
        except (aiohttp.ClientError, OSError) as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        async with socket, background_tasks() as tasks:
            link = SocketLink(socket, route, tick_seconds)
            tasks.start_soon(link.listen, listener)
            yield link


def error_for(failure: Failure, *, is_setting_up: bool) -> Refused | Unavailable:
    """Return what a failure means for a call. Whatever it is, it is not the agent's score."""
    if failure.kind == "wait":
        return Crowded(failure.message)
    is_lasting = failure.kind == "stop" or (is_setting_up and failure.kind != "retry")
    return (Refused if is_lasting else Unavailable)(failure.message)


_tls = cache(tls_context)  # loading the authorities takes longer than a tick may wait
