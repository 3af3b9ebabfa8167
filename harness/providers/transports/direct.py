"""OpenAI-compatible routes, posted as bytes that were serialised when each message was made."""

import asyncio
from dataclasses import dataclass
from functools import cache

from yarl import URL

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer, read_completion, read_response
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.transports import Transport, streams
from seatau_harness.providers.transports.pool import Pool


@dataclass(slots=True)
class _Body:
    """Joined only while it is written, so that a waiting call holds no copy of its history."""

    head: bytes
    messages: list[bytes]
    tail: tuple[bytes, ...]

    def __bytes__(self) -> bytes:
        return b"".join((self.head, b",".join(self.messages), *self.tail))


class DirectTransport(Transport):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._address = cache(address)

    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        fields = {"model": route.bare_model, **args}
        fields |= fields.pop("extra_body", {})
        if route.provider == "openrouter":
            fields.setdefault("usage", {"include": True})
        tail: tuple[bytes, ...] = (b"]}",)
        if request.tools:
            fields["tool_choice"] = request.tool_choice
            tail = (b'],"tools":', request.tools.encoded, b"}")
        body = _Body(encode(fields)[:-1] + b',"messages":[', request.chat.pieces, tail)
        # As a task, the exchange wakes its caller's long chain of coroutines only once. And all the
        # ready conversations take each stage together, while its code is in the processor's cache.
        return await asyncio.create_task(self._exchange(route, body, log))

    async def _exchange(self, route: Route, body: _Body, log: AttemptLog) -> Answer:
        status, headers, reply = await self._pool.post(*self._address(route), body, log)
        completion = read_response(route, status, headers, streams.whole(status, reply))
        return read_completion(route, completion)


def address(route: Route, endpoint: str = "/chat/completions") -> tuple[URL, dict[str, str]]:
    base = URL(route.api_base or "")
    path = base.path.rstrip("/").removesuffix("/chat/completions") + endpoint
    headers = {}
    if route.api_key and not base.user:
        headers["Authorization"] = f"Bearer {route.api_key}"
    if organization := route.connection.get("organization"):
        headers["OpenAI-Organization"] = organization
    headers |= {k: str(v) for k, v in (route.connection.get("extra_headers") or {}).items()}
    if any(name.lower() == "authorization" for name in headers):
        base = base.with_user(None)  # aiohttp refuses two logins
    return base.with_path(path).with_query(route.query), headers
