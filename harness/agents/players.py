"""The outside agents of one process: how each plays an episode, and what follows if it is lost."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import anyio
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from seatau_harness.agents.account import Account, tell
from seatau_harness.agents.bridge import Bridge, Interrupted, Unreachable
from seatau_harness.agents.routes import require_extra
from seatau_harness.agents.session import AgentSession
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.registry import AgentFunction, agent_function
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.admission.coordinator import (
    AttemptResult,
    CoordinatorClient,
    Unanswered,
)
from seatau_harness.providers.admission.health import LONGEST_BACKOFF
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.responses.failures import Failure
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

    async def play(
        self,
        route: Route,
        function: Any,
        episode: Planned,
        journal: Journal,
        begin: Callable[[], Dialogue],
        let_others_speak: Callable[[Dialogue], Awaitable[object]],
    ) -> Fault | None:
        """As `Journal.converse`. `begin` gives a new dialogue whenever the episode starts over."""

        async def play_with(agent: AgentFunction) -> Fault | None:
            account = Account(route, journal, self._coordinator)
            bridge = Bridge(begin(), let_others_speak, account, self._settings.agent_timeout)
            return await bridge.play(agent, episode, self._serve)

        if route.provider != REMOTE:
            return await play_with(agent_function(function or route.bare_model))
        delay = self._settings.retry_delay
        try:
            async for attempt in AsyncRetrying(
                retry=retry_if_exception(lambda e: isinstance(e, Interrupted) and not e.is_final),
                stop=stop_after_attempt(route.max_retries + 1),
                wait=wait_random_exponential(delay, LONGEST_BACKOFF, min=delay / 2),
                sleep=anyio.sleep,
                reraise=True,
            ):
                with attempt:
                    async with self._remote(route).connect() as agent:
                        fault = await play_with(agent)
        except Unreachable as error:  # so would its other episodes be: they stay pending
            failure = Failure("stop_model", str(error))
            await tell(self._coordinator, route, AttemptResult(failure=failure))
            raise Stopped(str(error)) from None
        except Interrupted as error:
            raise Unanswered(Fault("provider", "agent", str(error))) from None
        return fault

    def _remote(self, route: Route) -> "RemoteAgent":
        from seatau_harness.agents.remote import RemoteAgent

        if route not in self._remotes:
            self._remotes[route] = RemoteAgent(route)
        return self._remotes[route]

    def _serve(self, session: AgentSession) -> AbstractAsyncContextManager[str]:
        return self._tool_server.serve(session)

    @cached_property
    def _tool_server(self) -> "ToolServer":
        require_extra()
        from seatau_harness.agents.tool_server import ToolServer

        return ToolServer(self._settings)
