"""Serves each live episode's tools over MCP, at an address that holds an unguessable token.

A token leads to one session and to nothing else, and is forgotten when its episode ends. The
protocol is used without MCP sessions, so there is no other state to share. One server serves all
the episodes of a process, and listens only while some have an address.
"""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from seatau_harness.agents.session import AgentSession
from seatau_harness.common.errors import InputError
from seatau_harness.settings.outside import OutsideAgentSettings

REFUSAL = "No live episode has this address."
BACKLOG = 4096


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the sweep's


class ToolServer:
    def __init__(self, settings: OutsideAgentSettings) -> None:
        self._settings = settings
        self._live: dict[str, tuple[AgentSession, set[anyio.CancelScope]]] = {}  # by path
        self._running: tuple[_Uvicorn, asyncio.Task[None], str] | None = None
        self._changing = anyio.Lock()

    @asynccontextmanager
    async def serve(self, session: AgentSession) -> AsyncIterator[str]:
        path = f"/{secrets.token_urlsafe(32)}/mcp"
        waiting_calls: set[anyio.CancelScope] = set()
        self._live[path] = session, waiting_calls
        try:
            async with self._changing:
                self._running = self._running or self._start()
            yield self._running[2] + path
        finally:
            del self._live[path]
            for call in waiting_calls:
                call.cancel()
            with anyio.CancelScope(shield=True):
                await self._stop_if_idle()

    def _start(self) -> tuple[_Uvicorn, asyncio.Task[None], str]:
        listener = listen(self._settings)
        tools = Server("seatau-harness", on_list_tools=self._list, on_call_tool=self._call)
        manager = StreamableHTTPSessionManager(tools, json_response=True, stateless=True)

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            is_live = scope["path"] in self._live
            answer = manager.handle_request if is_live else PlainTextResponse(REFUSAL, 403)
            await answer(scope, receive, send)

        async def run() -> None:
            async with manager.run():
                await server.serve([listener])

        server = _Uvicorn(
            uvicorn.Config(
                app,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,  # a path holds its token
                backlog=BACKLOG,
                timeout_keep_alive=600,  # a call on a connection that is just closing would be lost
                timeout_graceful_shutdown=1,
            )
        )
        return server, asyncio.create_task(run()), _base_url(self._settings, listener)

    async def _stop_if_idle(self) -> None:
        async with self._changing:
            if self._running and not self._live:
                (server, serving, _), self._running = self._running, None
                server.should_exit = True
                await asyncio.shield(serving)

    async def _list(self, context: ServerRequestContext[Any, Any], _: Any) -> types.ListToolsResult:
        session, _ = self._episode(context)
        tools = [
            types.Tool(
                name=tool["name"], description=tool["description"], input_schema=tool["parameters"]
            )
            for tool in (schema["function"] for schema in session.tools)
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, context: ServerRequestContext[Any, Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        session, waiting_calls = self._episode(context)
        text, is_error = REFUSAL, True
        with anyio.CancelScope() as waiting:
            waiting_calls.add(waiting)
            [result] = await session.results_of([(call.name, call.arguments)])
            text, is_error = result.content or "", result.error
        waiting_calls.remove(waiting)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    def _episode(
        self, context: ServerRequestContext[Any, Any]
    ) -> tuple[AgentSession, set[anyio.CancelScope]]:
        assert context.request
        if (found := self._live.get(context.request.scope["path"])) is None:
            raise MCPError(types.INVALID_REQUEST, REFUSAL)  # it ended while the request arrived
        return found


def listen(settings: OutsideAgentSettings) -> socket.socket:
    host, port = settings.mcp_host, settings.mcp_port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        raise InputError(
            f"The tools cannot be served at --mcp-host {host}, --mcp-port {port}: {error.strerror}"
        ) from None


def _base_url(settings: OutsideAgentSettings, listener: socket.socket) -> str:
    if settings.mcp_public_url:
        return settings.mcp_public_url.rstrip("/")
    host = socket.gethostname() if settings.mcp_host in ("0.0.0.0", "::") else settings.mcp_host
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
