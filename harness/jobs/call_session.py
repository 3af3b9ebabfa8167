"""A session calls models within limits and a budget, stores the replies, and can be stopped.

async with open_session(settings, store=path, name="my sweep") as session:
    route = session.route("review", model)
    await session.preflight({route: False})

    async def work(job):
        ask = session.journal(job.owner).asker(route)
        session.write([row_of(await ask(messages, read))])

    await session.run(jobs, work)
session.reasons  # why it stopped early, if it did
"""

import itertools
import math
import signal
import sys
import threading
import time
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from operator import length_hint
from pathlib import Path
from typing import Any, TypeVar

import anyio

from seatau_harness.common.background import background_tasks
from seatau_harness.common.errors import InputError
from seatau_harness.common.process import room_for
from seatau_harness.common.text import printable
from seatau_harness.conversation.chat import Role
from seatau_harness.jobs.signals import on_signals
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.admission.coordinator import Coordinator
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.admission.stop_switch import StopSwitch
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.log import CallLog, open_log
from seatau_harness.providers.notices import Notices
from seatau_harness.providers.preflight import OWNER, Preflight
from seatau_harness.providers.rehearsal import Opening
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.providers.sending.adaptation_record import AdaptationRecord
from seatau_harness.providers.spending.accounts import Accounts
from seatau_harness.results.keeping import FactKeeper
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import Model
from seatau_harness.store.rows import Row
from seatau_harness.store.schema import Call
from seatau_harness.store.store import Store
from seatau_harness.store.writer import Writer

T = TypeVar("T")
S = TypeVar("S", bound=CallSettings)
LOOP_OPTIONS = {"use_uvloop": sys.platform != "win32"}
GRACE_SECONDS = 5.0  # for the replies in flight, once a stop is asked for
RAMP_JOBS, RAMP_SECONDS = 50, 0.005  # thousands of connections at once overflow a server's backlog


def print_notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def run_loop(main: Callable[[], Awaitable[T]]) -> T:
    """Run a coroutine on the fastest event loop there is."""
    return anyio.run(main, backend_options=LOOP_OPTIONS)


def within_file_limit(settings: S, notify: Callable[[str], None] = print_notice) -> S:
    """For work with one model, where each live job holds one connection."""
    if (room := room_for(settings.max_concurrency)) >= settings.max_concurrency:
        return settings
    notify(
        f"The limit on open files leaves room for {room:,} calls at once, not "
        f"{settings.max_concurrency:,}. Raise it (`ulimit -Hn`, or LimitNOFILE under systemd)."
    )
    return settings.model_copy(update={"max_concurrency": room})


class CallSession:
    def __init__(
        self,
        settings: CallSettings,
        name: str,
        store: Store | None,
        writer: Writer | None,
        notify: Callable[[str], None],
        log: CallLog,
        started: float,
    ) -> None:
        self.settings, self.name, self.store, self.writer = settings, name, store, writer
        self.facts = FactKeeper(store, writer) if store and writer else None
        self.notices, self.switch = Notices(notify), StopSwitch()
        self.accounts = Accounts(settings, name, store, writer, notify)
        self.adaptations = AdaptationRecord(notify, self.write)
        self._pending: Iterator[object] = iter(())
        self.coordinator = Coordinator(
            settings,
            writer,
            self.accounts,
            self.notices,
            self.switch,
            queued=lambda: length_hint(self._pending),
        )
        self.log = log
        self.client = Client(
            self.coordinator,
            settings.retry_delay,
            log,
            self.adaptations.note,
            self.notices.announce,
        )
        self.signal: signal.Signals | None = None
        self.interrupted: threading.Event | None = None  # set by another thread, on Ctrl-C
        self._custom_endpoints: set[bytes] = set()
        self._tried: set[Route] = set()
        self._priorities = itertools.count()
        self._grace = min(GRACE_SECONDS, (settings.max_time or 100) / 10)
        self._give_up_at = started + (settings.max_time or math.inf) - self._grace

    @property
    def reasons(self) -> list[str]:
        return self.coordinator.reasons

    @property
    def seconds_left(self) -> float:
        return self._give_up_at - time.monotonic()

    def route(self, role: Role, model: Model, label: str | None = None) -> Route:
        route = resolve(role, model, self.settings, label)
        self.add([route])
        return route

    def add(self, routes: Sequence[Route]) -> None:
        for route in routes:
            route.require()
            self.coordinator.add(route)
            self.adaptations.add(route)
            if route.has_custom_address:
                self._custom_endpoints.add(route.endpoint)
        self.client.add(routes)

    def write(self, rows: Sequence[Row]) -> None:
        """The rows are committed together, within a tenth of a second."""
        if self.writer:
            self.writer.write(rows)

    def stored_calls(self, owner: str, contestant: str | None = None) -> list[Call]:
        """Return an owner's calls in this sweep, and those of other sweeps that it may reuse.

        The weights behind a custom address can change unseen, unless the contestant has a revision.
        A reply that one sweep has rejected is reused from no copy.
        """
        calls = self.store.journal(owner) if self.store else []
        rejected = {(call.digest, call.finished_at) for call in calls if call.rejected}

        def may_reuse(call: Call) -> bool:
            is_known = call.endpoint not in self._custom_endpoints or contestant in self._revised
            return is_known and (call.digest, call.finished_at) not in rejected

        return [c for c in calls if c.sweep == self.name or (self.settings.cache and may_reuse(c))]

    @cached_property
    def _revised(self) -> set[str]:
        """The labels of this sweep's contestants that have a revision."""
        sweep = self.store.sweep(self.name) if self.store else None
        contestants = sweep.contestants if sweep else {}
        return {label for label, who in contestants.items() if who.get("revision")}

    def journal(self, owner: str, *, agent_redraws: int = 0) -> Journal:
        """The journal of one job. When calls must queue, those of earlier journals go first."""
        return Journal(
            self.client,
            self.write,
            self.switch.stop_for_set_up,
            self.name,
            owner,
            self.stored_calls(owner),
            priority=next(self._priorities),
            agent_redraws=agent_redraws,
        )

    async def preflight(
        self,
        gets_tools: Mapping[Route, bool],
        openings: Mapping[Route, Sequence[Opening]] | None = None,
    ) -> None:
        """Try each route once, if the settings ask. An unreachable one stops the session."""
        real = [
            route for route in gets_tools if route.provider != SCRIPTED and route not in self._tried
        ]
        self._tried.update(real)
        journal = Journal(self.client, self.write, self.switch.stop_for_set_up, self.name, OWNER)
        preflight = Preflight(
            self.client, journal, self.adaptations, self.notices.notify, self.settings, openings
        )

        async def try_one(route: Route) -> None:
            try:
                await preflight.try_route(route, gets_tools[route])
            except Stopped as error:
                self.switch.stop(str(error))

        async def explain_a_long_wait() -> None:
            await anyio.sleep(GRACE_SECONDS)
            cause = self.notices.errors[-1] if self.notices.errors else "No reply yet."
            self.notices.notify(f"The preflight is waiting. {cause}")

        if self.settings.preflight:
            with preflight.quietly():
                await self.run(real, try_one, beside=explain_a_long_wait)
            if not self.switch.reason:
                preflight.announce()

    async def run(
        self,
        jobs: Iterable[T],
        work: Callable[[T], Awaitable[Any]],
        *,
        beside: Callable[[], Coroutine[Any, Any, None]] | None = None,
    ) -> None:
        """Work on the jobs, `max_concurrency` at a time, until they are done or a stop comes.

        A job is taken only when there is room for it. `Stopped` ends a job quietly. `beside`,
        such as a display's loop, runs meanwhile.
        """
        self._pending = pending = iter(jobs)

        async def work_through(first: T) -> None:
            for job in itertools.chain([first], pending):
                with suppress(Stopped):
                    await work(job)
                await anyio.sleep(0)  # a job that is replayed from the journal never waits
                if self.switch.reason:
                    return

        async with background_tasks() as background:
            background.start_soon(self._cancel_once_stopped, background.cancel_scope)
            if self.facts:
                background.start_soon(self.facts.follow)
            if beside:
                background.start_soon(beside)
            async with anyio.create_task_group() as group:
                firsts = itertools.islice(pending, self.settings.max_concurrency)
                for count, job in enumerate(() if self.switch.reason else firsts, 1):
                    group.start_soon(work_through, job)
                    if count % RAMP_JOBS == 0:
                        await anyio.sleep(RAMP_SECONDS)
        if self.switch.is_set_up_wrongly:
            raise InputError(self.switch.reason)

    def interrupt(self, received: signal.Signals) -> None:
        self.signal = self.signal or received
        self._give_up_at = min(self._give_up_at, time.monotonic() + self._grace)
        self.switch.stop(f"Stopped by {'Ctrl-C' if received == signal.SIGINT else received.name}.")
        self.notices.notify("Stopping: saving the replies in flight. Ctrl-C again quits at once.")

    async def _cancel_once_stopped(self, scope: anyio.CancelScope) -> None:
        while not self.switch.reason:
            await anyio.sleep(0.05)
            if self.writer and self.writer.error:
                self.switch.stop(str(self.writer.error))
                # Without a writer, the replies in flight could not be saved.
                grace = self._grace if self.writer.is_alive else 0
                self._give_up_at = min(self._give_up_at, time.monotonic() + grace)
            if self.interrupted and self.interrupted.is_set():
                self.interrupt(signal.SIGINT)
            if self.seconds_left < self._grace:
                self.switch.stop("The time given by --max-time is nearly up.")
        while self.coordinator.in_flight and self.seconds_left > 0:
            await anyio.sleep(0.05)
        await anyio.sleep(0.05)
        scope.cancel()


@asynccontextmanager
async def open_session(
    settings: CallSettings,
    *,
    store: Path | None = None,
    name: str = "default",
    signals: bool = True,
    notify: Callable[[str], None] = print_notice,
    started: float | None = None,
) -> AsyncIterator[CallSession]:
    """`name` is the sweep or other work that the calls are charged to. It is locked meanwhile.

    With no store nothing is journalled. `started` is when `max_time` began, by the monotonic clock.
    """
    async with AsyncExitStack() as stack:
        log = stack.enter_context(open_log(settings, store, notify))
        writer = reader = None
        if store:
            writer = stack.enter_context(
                await anyio.to_thread.run_sync(partial(Writer, store, name, notify))
            )
            # It too outwaits any lock. The writer says what is being waited for.
            reader = stack.enter_context(Store(store, on_lock=lambda waited: True))
        session = CallSession(
            settings, name, reader, writer, notify, log, started or time.monotonic()
        )
        stack.push_async_callback(session.accounts.close)
        stack.push_async_callback(session.client.close)
        if signals:
            stack.enter_context(on_signals(session.interrupt))
        yield session
        if session.facts and not session.switch.reason:
            await session.facts.finish()
