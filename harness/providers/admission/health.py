"""Tells a model's own faults from a spell in which its server answers everything badly.

A call that is about to end on a bad response is held, and a *control* is sent: a request that has
worked before. If that works, or any other request sent meanwhile does, the fault stands. If it
fails too, the server is down. Calls are then held until it is back, and are sent again as if
nothing had happened. A fault that stands is never drawn again, for that would flatter the model.

Tickets are numbered in the order in which calls leave, so they serve as the clock.
"""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import NamedTuple, Self

import anyio

from seatau_harness.common.wording import duration
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.calls import RetrySettings
from seatau_harness.store.values import Usage

BURST = 3  # bad responses in a row
CHANCE = 0.01  # of a run of bad responses, at the model's own rate, below which it is a spell
GATHER_SECONDS = 1.0  # that a fault waits for others, while no request has worked yet
SHORTEST_HOLD = 5.0
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.05, 15.0  # between two controls in an outage
LONGEST_BACKOFF = 60.0


class HealthCheck(NamedTuple):
    """A request that can be sent again later, and from another process."""

    request: Request
    seed: int | None

    @classmethod
    def of(cls, request: Request, seed: int | None) -> Self:
        return cls(replace(request, chat=request.chat.fork(), subject=None), seed)


def rank_as_control(request: Request) -> tuple[bool, int]:
    """The lowest is best: with tools, so that it tries the server's tool parser too, and small."""
    return request.tools is None, request.size


class BadResponse(NamedTuple):
    """A bad response, which may be the request's or the server's."""

    ticket: int
    probe: HealthCheck
    kind: str  # "model" for what would be the model's own fault, or else the failure's kind
    message: str
    is_final: bool = True  # the call ends on it, if it stands
    usage: Usage | None = None  # if it is a reply


def longest_backoff(retry_delay: float, retries: int) -> float:
    """The most seconds before the next attempt, after this many retries."""
    return min(retry_delay * 2.0 ** min(retries, 64), LONGEST_BACKOFF)


class Health:
    """One route's record. `send` makes one attempt, whose result comes back through `record`."""

    def __init__(
        self,
        route: Route,
        settings: RetrySettings,
        send: Callable[[HealthCheck], Awaitable[None]],
        notify: Callable[[str], None],
    ) -> None:
        self.stopped: str | None = None
        self.control: HealthCheck | None = None
        self.down_since: float | None = None
        self._route, self._settings, self._send, self._notify = route, settings, send, notify
        self._name = f"{route.model} at {route.host}"
        retries = range(min(route.max_retries, 999))
        backoffs = sum(longest_backoff(settings.retry_delay, n) for n in retries)
        self._patience = max(SHORTEST_HOLD, backoffs)
        self._responses = self._own_faults = 0  # outside outages
        self._streak = 0  # bad responses in a row
        self._streak_began = self._recovered = 0  # the next ticket at that time
        self._newest_sound = -1
        self._failing_since: float | None = None
        self._probes, self._next_probe = 0, 0.0  # of this outage
        self._was_tried_in_vain = False
        self._turn, self._news = anyio.Lock(), anyio.Event()

    def offer(self, control: HealthCheck) -> None:
        known = self.control or control
        self.control = min(known, control, key=lambda probe: rank_as_control(probe.request))

    def record(self, ticket: int, now: int, is_usable: bool) -> None:
        """`now` is the next ticket."""
        if not is_usable:
            if ticket >= self._recovered:
                self._streak_began = self._streak_began if self._streak else now
                self._streak += 1
                self._wake()
            return
        self._responses += 1
        self._newest_sound = max(self._newest_sound, ticket)
        if self._streak and ticket >= self._streak_began:
            self._end_streak(now)

    def answered(self) -> None:
        self._failing_since = None

    def failed(self, message: str) -> None:
        """Being told to wait counts too: a server may say so for ever."""
        self._failing_since = self._failing_since or time.monotonic()
        self._give_up_if_late(self._failing_since, message)

    def stop(self, message: str) -> None:
        self.stopped = self.stopped or f"{self._name}: {message}"

    async def hold(
        self, suspect: BadResponse, now: int, *, is_alone: bool, may_wait: Callable[[], bool]
    ) -> bool:
        """True once a bad response has proved to be the server's, and the server is back.

        `is_alone` means that there is only one conversation, and so no burst. `may_wait` says
        whether an outage is worth waiting out for longer than a call's retries would take. If it is
        not, `Failure` is raised when that time is up.
        """
        if suspect.ticket < self._recovered:
            return True
        if is_alone and suspect.kind != "stop_model":
            return False
        if not suspect.is_final and self._streak < BURST and self.down_since is None:
            return False
        async with self._turn:
            while suspect.ticket >= self._recovered:
                if self.stopped:
                    raise Stopped(self.stopped)
                if self._newest_sound >= now:
                    return False
                if self.control is None:
                    if await self._stands_unchecked(suspect, is_alone):
                        return False
                elif self.down_since is None:
                    await self._check(self.control, suspect, now)
                else:
                    await self._wait_for_recovery(self.control, self.down_since, suspect, may_wait)
        return True

    async def _check(self, control: HealthCheck, suspect: BadResponse, now: int) -> None:
        await self._send(control)
        if self._newest_sound >= now:
            return
        own_rate = min(self._own_faults / (self._responses + 1), 0.5)
        if suspect.kind == "stop_model":
            self.stop(suspect.message)
        elif self._streak > 1 and own_rate ** (self._streak - 1) < CHANCE:
            self._begin_outage()
            self._notify(
                f"The {self._route.role} model {self._name} is down: a request that worked before "
                f"fails too. Its calls are held, and nothing counts against it. {suspect.message}"
            )

    async def _wait_for_recovery(
        self, control: HealthCheck, since: float, suspect: BadResponse, may_wait: Callable[[], bool]
    ) -> None:
        now = time.monotonic()
        self._give_up_if_late(since, suspect.message)
        if self.stopped:
            return
        if now >= self._next_probe:
            # Now and then the held request goes instead, in case the control has gone stale.
            await self._probe(suspect.probe if self._probes % 4 == 3 else control)
        elif now - since > self._patience and not may_wait():
            raise Failure("refused", f"The server is down. {suspect.message}")
        else:
            await self._await_news(min(self._next_probe, since + self._settings.max_wait))

    async def _stands_unchecked(self, suspect: BadResponse, is_alone: bool) -> bool:
        """No request has worked yet, so there is no control. False if there is more to find out."""
        if suspect.kind not in ("model", "stop_model"):
            return True
        gathered = time.monotonic() + (0 if is_alone else GATHER_SECONDS)
        while self._streak < BURST and not self.control and time.monotonic() < gathered:
            await self._await_news(gathered)
        if self.control:
            return False
        if suspect.kind == "stop_model" and (is_alone or self._streak >= BURST):
            self.stop(suspect.message)
            return False
        if self._streak < BURST or self._was_tried_in_vain:
            return True
        # The run may have begun in a spell, so one request is repeated for a little while.
        since = self.down_since or self._begin_outage()
        if time.monotonic() >= self._next_probe:
            await self._probe(suspect.probe)
        elif time.monotonic() - since > SHORTEST_HOLD:
            self.down_since, self._was_tried_in_vain = None, True
        else:
            await self._await_news(min(self._next_probe, since + SHORTEST_HOLD))
        return False

    def _begin_outage(self) -> float:
        self.down_since, self._probes = time.monotonic(), 0
        self._plan_probe()
        return self.down_since

    def _end_streak(self, now: int) -> None:
        if self.down_since is None:
            self._responses += self._streak
            self._own_faults += self._streak
        else:
            took = duration(time.monotonic() - self.down_since)
            self._notify(f"The {self._route.role} model {self._name} answers again, after {took}.")
            self.down_since, self._recovered = None, now
        self._streak = 0
        self._wake()

    async def _probe(self, probe: HealthCheck) -> None:
        await self._send(probe)
        self._probes += 1
        self._plan_probe()

    def _plan_probe(self) -> None:
        first = max(self._settings.retry_delay, SHORTEST_INTERVAL)
        interval = min(first * 1.5 ** min(self._probes, 64), LONGEST_INTERVAL)
        self._next_probe = time.monotonic() + interval

    def _give_up_if_late(self, since: float, message: str) -> None:
        if time.monotonic() - since > self._settings.max_wait:
            self.stop(f"{message} There has been no reply for longer than --max-wait.")

    async def _await_news(self, deadline: float) -> None:
        self._news = anyio.Event()
        with anyio.move_on_after(deadline - time.monotonic()):
            await self._news.wait()

    def _wake(self) -> None:
        self._news.set()
