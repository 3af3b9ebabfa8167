"""Limits a realtime agent's open calls, and plays a call again if there were too many at once.

That shows as ticks for which this machine was late, or as a rate limit of the server's. Either
halves the number of open calls, which then grows by one for each round of calls that go well.
"""

from collections.abc import Awaitable, Callable

import anyio

from seatau_harness.common.wording import counted
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.routing.routes import Route, table_name
from seatau_harness.scheduler.runner import Job, Result, RunJob

DIAL_SECONDS = 0.03  # between two calls' starts; in step, they would all need the CPU at once
MOST_LATE_ALONE = 3  # calls in a row that are spoilt with no other open


class Switchboard:
    def __init__(
        self,
        route: Route,
        session: CallSession,
        run_job: RunJob,
        start_over: Callable[[Job], Awaitable[Job]] | None = None,
    ) -> None:
        self._session, self._run_job, self._start_over = session, run_job, start_over
        tables = {table_name(name): table for name, table in session.settings.providers.items()}
        own = tables.get(table_name(route.model))
        limits = own.max_in_flight if own else None, route.limits.max_in_flight
        self._ceiling = min(filter(None, (*limits, session.settings.max_concurrency)))
        self._window = float(self._ceiling)
        self._lines = anyio.CapacityLimiter(self._ceiling)
        self._dialling, self._is_paced = anyio.Lock(), route.provider != SCRIPTED
        self._cuts = self._late_alone = 0

    async def run(self, job: Job) -> Result:
        while True:
            async with self._lines:
                if self._is_paced:
                    async with self._dialling:
                        await anyio.sleep(DIAL_SECONDS * (not self._session.switch.reason))
                if self._session.switch.reason:
                    raise Stopped(self._session.switch.reason)
                cuts, was_alone = self._cuts, self._lines.total_tokens == 1
                result = await self._run_job(job)
                if not ((fault := result.fault) and result.crowded):
                    self._late_alone = 0
                    self._resize(self._window + 1 / self._window)
                    return result
                if was_alone and result.crowded == "server":  # so it is an outage like any other
                    return result
                if was_alone:
                    self._count_late_alone(fault.message)
                if cuts == self._cuts:  # calls that began before the last cut tell nothing new
                    self._cut(fault.message)
            await anyio.sleep(self._session.settings.retry_delay)
            if self._start_over:
                job = await self._start_over(job)

    def _cut(self, cause: str) -> None:
        self._cuts += 1
        self._resize(min(self._window, self._lines.borrowed_tokens) // 2)
        self._session.notices.notify(
            f"{cause} The call starts over, with at most {counted(int(self._window), 'call')} open."
        )

    def _resize(self, window: float) -> None:
        self._window = min(max(window, 1), self._ceiling)
        self._lines.total_tokens = int(self._window)

    def _count_late_alone(self, cause: str) -> None:
        self._late_alone += 1
        if self._late_alone >= MOST_LATE_ALONE:
            self._session.switch.stop(
                f"{cause} It cannot keep time for even one call, so those calls have no score. "
                "Run the same command when it is less busy."
            )
            raise Stopped(self._session.switch.reason)
