"""Tells a contestant's own faults from an outage, in which everything is answered badly.

Work that is about to end on a bad response is held, and a *health check* is sent: a request that
has worked before. If that works, or any other that was sent meanwhile, the fault is confirmed,
unless it lies in a burst (see `bursts.py`). If it fails too, the breaker opens. Work is then held
until the server is back, and is attempted again as if nothing had happened.

Tickets are numbered in the order in which attempts begin, so they say what came after what.
"""

import heapq
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar

import anyio

from seatau_harness.common.wording import duration
from seatau_harness.providers.policy.breaker import Breaker
from seatau_harness.providers.policy.bursts import find_burst
from seatau_harness.providers.policy.loop import longest_wait
from seatau_harness.providers.responses.failures import OWN_FAULTS, Failure, Kind
from seatau_harness.settings.calls import RetrySettings

C = TypeVar("C")
# Makes one attempt at a health check or, given None, at the held work, and discards the result.
# The attempt is reported with `begin` and `record`, as any other is. Returns whether it was usable.
SendCheck = Callable[[C | None], Awaitable[bool]]

STREAK = 3  # bad responses in a row that call for a health check
HOPELESS_STREAK = 12  # crashes with nothing that has worked, after which the set-up is at fault
CHANCE = 0.01  # of a streak at the contestant's own rate of faults, below which it is an outage
CHANCE_OF_CRASHES = 0.0005  # the same for crashes, which are many in one sweep if they are any
MOST_FAILED_CHECKS = 20  # after which crashes are an outage, whatever the agent's record
GATHER_SECONDS = 1.0  # that a fault waits for others, while no request has worked yet
SHORTEST_HOLD = 5.0
REMEMBERED = 8192  # responses, which is several round trips at the highest concurrency
NEIGHBOURS = 6  # open attempts that a fault waits for, since a burst comes back in any order
TRIES_OF_A_BURST = 3  # different requests, since one may be a true fault within an outage


class BadResponse(NamedTuple):
    """A failure that may be the request's or the server's."""

    ticket: int
    kind: Kind
    message: str
    is_final: bool = True  # the work ends on it, if it is confirmed


class Health(Generic[C]):
    """The record of one model or outside agent. `C` is whatever its health check is made from."""

    def __init__(
        self, name: str, max_retries: int, settings: RetrySettings, notify: Callable[[str], None]
    ) -> None:
        self.breaker = Breaker(settings.retry_delay)
        self.check: C | None = None  # set by its owner, to something that has worked
        self._name, self._notify, self._max_wait = name, notify, settings.max_wait
        self._patience = max(SHORTEST_HOLD, longest_wait(settings.retry_delay, max_retries))
        self._tickets, self._open = _Tickets(), _OpenAttempts()
        self._faults = _Rate()  # outside outages
        self._confirmed = 0
        self._failing_since: float | None = None
        self._was_tried_in_vain = False
        self._turn, self._news = anyio.Lock(), anyio.Event()

    def begin(self, ticket: int) -> None:
        """Note that an attempt begins. Its ticket is higher than any before."""
        self._tickets.next = ticket + 1
        self._open.begin(ticket)

    def record(self, ticket: int, kind: Kind | None = None, message: str = "") -> None:
        """Note how an attempt ended: with a failure of this kind or, with none, well."""
        tickets, breaker = self._tickets, self.breaker
        self._open.end(ticket, is_usable=kind is None)
        if kind is None:
            self._failing_since = None
            self._faults.total += 1
            tickets.recent.append((ticket, True))
            tickets.newest_usable = max(tickets.newest_usable, ticket)
            if breaker.streak and ticket >= tickets.streak_began:
                self._end_streak()
            return
        if kind in OWN_FAULTS:
            self._failing_since = None
        else:  # being told to wait counts too, since a server may say so for ever
            self._failing_since = self._failing_since or time.monotonic()
            self._stop_if_late(self._failing_since, message)
        if kind != "wait" and ticket >= tickets.recovered:
            if kind in OWN_FAULTS:
                tickets.recent.append((ticket, False))
            if not breaker.streak:
                tickets.streak_began = tickets.next
            breaker.failed()
            self._news.set()

    def forget(self, ticket: int) -> None:
        """Note the end of an attempt that says nothing about the server."""
        self._open.end(ticket, is_usable=False)

    def confirm(self) -> None:
        """Note a fault that was found to be the contestant's own without `hold`."""
        self._confirmed += 1

    def stop(self, message: str) -> None:
        self.breaker.stop(f"{self._name}: {message}")

    async def hold(
        self,
        bad: BadResponse,
        send: SendCheck[C],
        *,
        is_alone: bool = False,
        may_wait: Callable[[], bool] = bool,
        is_its_own_check: bool = False,
    ) -> bool:
        """Return true once a bad response has proved to be an outage, which is over.

        `is_alone` means that there is only one conversation, and so nothing to compare. `may_wait`
        says whether an outage is worth waiting out for longer than the retries would take. If it is
        not, a `Failure` of the kind `refused` is raised then. One of the kind `stop` is raised once
        the breaker is stopped. `is_its_own_check` lets the held work serve while there is no other.
        """
        tickets, breaker, since = self._tickets, self.breaker, self._tickets.next
        if tickets.was_in_an_outage(bad.ticket):
            return True
        if is_alone and bad.kind not in ("stop_model", "crash"):
            return False
        if not bad.is_final and breaker.streak < STREAK and not breaker.is_down:
            return False
        if bad.kind in OWN_FAULTS:
            await self._open.wait_for_neighbours(bad.ticket)
        async with self._turn:
            while not tickets.was_in_an_outage(bad.ticket):
                if breaker.reason:
                    raise Failure("stop", breaker.reason.removeprefix(f"{self._name}: "))
                if tickets.newest_usable >= since:
                    return await self._was_in_a_burst(bad, send)
                if self.check is None and not is_its_own_check:
                    if await self._is_confirmed_unchecked(bad, send, is_alone):
                        return False
                elif breaker.is_down:
                    await self._wait_for_recovery(bad, send, may_wait)
                else:
                    await self._send_checks(bad, send, since)
        return True

    async def _send_checks(self, bad: BadResponse, send: SendCheck[C], since: int) -> None:
        """Send health checks until one works, or so many have failed that the breaker trips."""
        failed = 0
        while self.breaker.is_closed:
            await send(self.check)
            if self._tickets.newest_usable >= since:
                return
            failed += 1
            if bad.kind == "stop_model":
                self.stop(bad.message)
            elif self._is_streak_beyond_chance(bad, failed):
                self.breaker.trip(time.monotonic())
                self._notify(
                    f"{self._name} is down: a request that worked before fails too. Its calls are "
                    f"held, and nothing counts against it. {bad.message}"
                )

    def _is_streak_beyond_chance(self, bad: BadResponse, failed_checks: int) -> bool:
        if bad.kind == "crash":  # unlike a model, a program may well fail where it has worked
            # Crashes that began before an episode that worked may merely have ended last.
            streak = min(self.breaker.streak, self._tickets.faults_since_usable())
            chance = self._faults.chance_of(streak - 1, self.breaker.streak - streak)
            return chance < CHANCE_OF_CRASHES or failed_checks >= MOST_FAILED_CHECKS
        rate = min(self._faults.estimate(), 0.5)
        return self.breaker.streak > 1 and rate ** (self.breaker.streak - 1) < CHANCE

    async def _was_in_a_burst(self, bad: BadResponse, send: SendCheck[C]) -> bool:
        tickets = self._tickets
        if bad.kind not in OWN_FAULTS:
            return False
        total = self._faults.total
        own_rate = (self._confirmed + 0.5) / (total + 1)
        if bad.kind == "crash":  # a program earns a low rate only by episodes that have worked
            worked = total - self._faults.failures
            own_rate = (self._confirmed + 1) / (worked + self._confirmed + 2)
        burst = find_burst(tickets.recent, bad.ticket, own_rate, total)
        if burst and sum(one in burst.tickets for one in tickets.repeated) < TRIES_OF_A_BURST:
            tickets.repeated.append(bad.ticket)
            for _ in range(burst.repeats):
                if not await send(None):
                    break
            else:
                tickets.short_outages.append(burst.tickets)
                self._notify(
                    f"{self._name} failed for a moment: requests that left together were answered "
                    f"badly, and work now. They are sent again, and nothing counts against it. "
                    f"{bad.message}"
                )
                return True
        self._confirmed += 1
        return False

    async def _wait_for_recovery(
        self, bad: BadResponse, send: SendCheck[C], may_wait: Callable[[], bool]
    ) -> None:
        breaker, now = self.breaker, time.monotonic()
        self._stop_if_late(breaker.opened_at, bad.message)
        if breaker.is_check_due(now):
            # Now and then the held work goes instead, in case the health check has gone stale.
            await self._try_out(send, None if breaker.checks % 4 == 3 else self.check)
        elif breaker.is_down:
            if now - breaker.opened_at > self._patience and not may_wait():
                raise Failure("refused", f"The server is down. {bad.message}")
            await self._await_news(min(breaker.next_check, breaker.opened_at + self._max_wait))

    async def _is_confirmed_unchecked(
        self, bad: BadResponse, send: SendCheck[C], is_alone: bool
    ) -> bool:
        """Judge a bad response with no health check. False if there is more to find out."""
        breaker = self.breaker
        if bad.kind == "crash":
            if self._tickets.newest_usable >= 0:
                return True
            if breaker.streak < HOPELESS_STREAK:
                await send(None)
            else:
                self.stop(f"It fails in every attempt, so its set-up is faulty. {bad.message}")
            return False
        if bad.kind not in (*OWN_FAULTS, "stop_model"):
            return True
        gathered = time.monotonic() + (0 if is_alone else GATHER_SECONDS)
        while breaker.streak < STREAK and self.check is None and time.monotonic() < gathered:
            await self._await_news(gathered)
        if self.check is not None:
            return False
        if bad.kind == "stop_model" and (is_alone or breaker.streak >= STREAK):
            self.stop(bad.message)
            return False
        if breaker.streak < STREAK or self._was_tried_in_vain:
            return True
        # The run may have begun in an outage, so one request is repeated for a little while.
        breaker.trip(now := time.monotonic())
        if breaker.is_check_due(now):
            await self._try_out(send, None)
        elif now - breaker.opened_at > SHORTEST_HOLD:
            self._was_tried_in_vain = True
            breaker.reset()
        else:
            await self._await_news(min(breaker.next_check, breaker.opened_at + SHORTEST_HOLD))
        return False

    async def _try_out(self, send: SendCheck[C], check: C | None) -> None:
        self.breaker.begin_check()
        try:
            await send(check)
        finally:
            self.breaker.end_check(time.monotonic())

    def _end_streak(self) -> None:
        breaker = self.breaker
        if breaker.is_down:
            took = duration(time.monotonic() - breaker.opened_at)
            self._notify(f"{self._name} answers again, after {took}.")
            self._tickets.recovered = self._tickets.next
            self._tickets.recent.clear()
        else:
            self._faults.add_failures(breaker.streak)
        breaker.worked()
        self._news.set()

    def _stop_if_late(self, since: float, message: str) -> None:
        if time.monotonic() - since > self._max_wait:
            self.stop(f"{message} There has been no reply for longer than --max-wait.")

    async def _await_news(self, deadline: float) -> None:
        self._news = anyio.Event()
        with anyio.move_on_after(deadline - time.monotonic()):
            await self._news.wait()


class _Rate:
    def __init__(self) -> None:
        self.failures = self.total = 0

    def add_failures(self, count: int) -> None:
        self.failures += count
        self.total += count

    def estimate(self) -> float:
        return self.failures / (self.total + 1)

    def chance_of(self, streak: int, uncounted: int) -> float:
        """The chance of so many failures in a row, after some that are not yet on record."""
        failures, total = self.failures + uncounted, self.total + uncounted
        return math.prod((failures + n + 1) / (total + n + 2) for n in range(streak))


class _OpenAttempts:
    def __init__(self) -> None:
        self._began: dict[int, float] = {}
        self._ends: dict[int, anyio.Event] = {}  # of those that are waited for
        self._slowest = 0.0  # seconds, of the recent ones that were usable

    def begin(self, ticket: int) -> None:
        self._began[ticket] = time.monotonic()

    def end(self, ticket: int, is_usable: bool) -> None:
        if (began := self._began.pop(ticket, None)) and is_usable:
            self._slowest = max(time.monotonic() - began, 0.99 * self._slowest)
        if self._ends and (end := self._ends.pop(ticket, None)):
            end.set()

    async def wait_for_neighbours(self, ticket: int) -> None:
        """Wait for the attempts nearest to this one, while they are not unusually slow."""
        for one in heapq.nsmallest(NEIGHBOURS, self._began, key=lambda one: abs(one - ticket)):
            if began := self._began.get(one):
                with anyio.move_on_after(began + 2 * self._slowest - time.monotonic()):
                    await self._ends.setdefault(one, anyio.Event()).wait()


class _Tickets:
    """What is known of attempts, by the order in which they began."""

    def __init__(self) -> None:
        self.next = 0
        self.newest_usable = -1
        self.streak_began = self.recovered = 0  # the next ticket at that time
        self.recent: deque[tuple[int, bool]] = deque(maxlen=REMEMBERED)  # and whether usable
        self.repeated: deque[int] = deque(maxlen=REMEMBERED)  # to try a burst
        self.short_outages: list[range] = []

    def faults_since_usable(self) -> int:
        """Count the faults of attempts that began after the newest usable one."""
        return sum(ticket > self.newest_usable for ticket, _ in self.recent)

    def was_in_an_outage(self, ticket: int) -> bool:
        return ticket < self.recovered or any(ticket in one for one in self.short_outages)
