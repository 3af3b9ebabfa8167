"""Before any money is spent: is each remote agent there, and can its tools be served?"""

import time
from collections.abc import Awaitable, Callable, Iterable

import anyio

from seatau_harness.agents.faults import Refused, Unavailable
from seatau_harness.common.errors import InputError
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.providers.rehearsal import MOST_RETRIES
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.models import REMOTE
from seatau_harness.settings.sweep import SweepSettings


async def admit_agents(
    session: CallSession, routes: Iterable[Route], settings: SweepSettings
) -> None:
    """Raises `InputError` if a setting must change. An agent that is down stops the session."""
    remote = []
    for route in routes:
        route.require()
        session.coordinator.add(route)
        if route.provider == REMOTE:
            remote.append(route)
    if remote:
        from seatau_harness.agents.tool_server import listen

        listen(settings).close()
    if settings.preflight:
        await session.run(remote, lambda route: _read_card(session, route, settings))


async def _read_card(session: CallSession, route: Route, settings: SweepSettings) -> None:
    from seatau_harness.agents.remote import RemoteAgent

    agent = RemoteAgent(route, settings)

    async def connect() -> None:
        async with agent.connect(is_preflight=True):
            pass

    await wait_for_agent(session, route, connect)


async def wait_for_agent(
    session: CallSession, route: Route, attempt: Callable[[], Awaitable[None]]
) -> None:
    """Repeat an attempt until it works. Raises `InputError` if it is refused."""
    settings = session.settings
    deadline, failures = time.monotonic() + settings.preflight_wait, 0
    while True:
        try:
            return await attempt()
        except (Refused, Unavailable) as error:
            failed = f"The preflight failed. {error}"
            if isinstance(error, Refused):
                raise InputError(failed) from None
            if failures >= min(route.max_retries, MOST_RETRIES) and time.monotonic() > deadline:
                session.switch.stop(f"{failed} If it is still starting, give --preflight-wait.")
                return None
        failures += 1
        await anyio.sleep(min(settings.retry_delay, 1))
