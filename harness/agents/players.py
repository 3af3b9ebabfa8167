"""The outside agents of one process, and how each plays an attempt at an episode."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from seatau_harness.agents.account import Account
from seatau_harness.agents.agent_loop import AgentLoop
from seatau_harness.agents.bridge import Bridge, Played
from seatau_harness.agents.faults import Refused, Unavailable, fault_from
from seatau_harness.agents.routes import require_extra
from seatau_harness.agents.session import AgentSession
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import agent_function
from seatau_harness.providers.admission.coordinator import CoordinatorClient, Unanswered
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.models import REMOTE
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.schema import Planned

if TYPE_CHECKING:
    from seatau_harness.agents.remote import RemoteAgent
    from seatau_harness.agents.tool_server import ToolServer


class Players:
    def __init__(self, settings: SweepSettings, coordinator: CoordinatorClient) -> None:
        self._settings, self._coordinator = settings, coordinator
        self._remotes: dict[Route, RemoteAgent] = {}
        self._loops: dict[Route, AgentLoop] = {}

    async def play(
        self,
        route: Route,
        function: Any,
        episode: Planned,
        journal: Journal,
        dialogue: Dialogue,
        let_others_speak: Callable[[Dialogue], Awaitable[object]],
    ) -> Played:
        """As `Bridge.play`."""
        account = Account(route, journal, self._coordinator)
        bridge = Bridge(dialogue, let_others_speak, account, self._settings.agent_timeout)
        if route.provider != REMOTE:
            if route not in self._loops:
                self._loops[route] = AgentLoop(agent_function(function or route.bare_model))
            return await bridge.play(self._loops[route], episode, self._serve)
        try:
            async with self._remote(route).connect() as agent:
                return await bridge.play(agent, episode, self._serve)
        except (Unavailable, Refused) as error:
            raise Unanswered(fault_from(error)) from None

    def _remote(self, route: Route) -> "RemoteAgent":
        from seatau_harness.agents.remote import RemoteAgent

        if route not in self._remotes:
            self._remotes[route] = RemoteAgent(route, self._settings)
        return self._remotes[route]

    def _serve(self, session: AgentSession) -> AbstractAsyncContextManager[str]:
        return self._tool_server.serve(session)

    @cached_property
    def _tool_server(self) -> "ToolServer":
        require_extra()
        from seatau_harness.agents.tool_server import ToolServer

        return ToolServer(self._settings)
