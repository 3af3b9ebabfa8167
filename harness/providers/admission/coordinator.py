"""Decides which calls may start and when, and counts their cost. A sweep has one coordinator.

The main process calls it directly. A worker sends it messages, through the same `CoordinatorClient`
methods.
"""

import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import anyio

from seatau_harness.common.asking import NoAnswer
from seatau_harness.common.wording import duration
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.admission.health import BadResponse, Health, HealthCheck
from seatau_harness.providers.admission.rate_limiter import ModelLimiter, RateLimiter, Stopped
from seatau_harness.providers.responses.failures import MODEL_FAULTS, Failure
from seatau_harness.providers.routing.routes import Route, table_name
from seatau_harness.providers.sending.adaptation_record import AdaptationRecord
from seatau_harness.providers.sending.adapter import RequestShape
from seatau_harness.providers.spending.accounts import Accounts
from seatau_harness.providers.spending.budget import Meter
from seatau_harness.settings.calls import CallSettings, Limits
from seatau_harness.store.rows import Row
from seatau_harness.store.values import Spent, Usage
from seatau_harness.store.writer import Writer


class Unanswered(NoAnswer):
    """A call has failed for good, with this fault."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return self.fault.message


class AttemptResult(NamedTuple):
    """How an attempt ended. With neither usage nor a failure, it was abandoned."""

    seconds: float = 0.0
    usage: Usage | None = None
    failure: Failure | None = None
    is_usable: bool = True  # a reply is not if it is empty, malformed or filtered


class CoordinatorClient(Protocol):
    async def admit(self, route: str, size: int, priority: int) -> int:
        """Wait until a request of this many bytes may leave. Returns a ticket to settle."""

    def settle(self, ticket: int, result: AttemptResult) -> None: ...

    def worked(self, route: str, control: HealthCheck) -> None:
        """Keep a request that got a sound reply, to try the server with later."""

    async def hold(self, route: str, suspect: BadResponse) -> bool:
        """True if a bad response was the server's, which is now back. See `Health.hold`."""

    def stop_for_set_up(self, reason: str) -> None:
        """Stop all work, because a setting or a server has to be changed first."""

    def adapted(self, route: str, shape: RequestShape) -> None:
        """Record the form in which a route's requests are being answered."""

    def write(self, rows: Sequence[Row]) -> None: ...

    def announce(self, topic: str, message: str) -> None:
        """Tell the user, unless that is the last thing that was said on this topic."""


class RouteState(NamedTuple):
    """All that the coordinator keeps of one route."""

    route: Route
    meter: Meter
    limiter: ModelLimiter
    health: Health


class _Ticket(NamedTuple):
    line: RouteState
    size: int
    tokens: int
    reserved: float


class Coordinator:
    resend: Callable[
        [Route, HealthCheck], Awaitable[Usage | None]
    ]  # the session's client sends controls

    def __init__(
        self,
        settings: CallSettings,
        writer: Writer | None,
        spent: Mapping[str, Spent],
        notify: Callable[[str], None],
    ) -> None:
        self.notify = notify
        self.limiters: dict[tuple[RateLimiter, str], ModelLimiter] = {}
        self.record = AdaptationRecord(notify, self.write)
        self.errors: deque[str] = deque(maxlen=8)
        self.stopped: str | None = None
        self.is_set_up_wrongly = False
        self.queued: Callable[[], int] = int  # how many jobs have yet to start
        self.accounts = Accounts(settings.budget, spent, self.write, notify)
        self._settings, self._writer = settings, writer
        self._announced: dict[str, str] = {}
        self._keys: dict[tuple[bytes, str | None], RateLimiter] = {}
        self._lines: dict[str, RouteState] = {}
        self._tickets: dict[int, _Ticket] = {}
        self._next_ticket = 0
        self._has_several_jobs = False

    def add(self, route: Route) -> None:
        """Routes with one endpoint and key share its limits, and those of one model share its."""
        settings, place = self._settings, (route.endpoint, route.api_key)
        if place not in self._keys:
            self._keys[place] = RateLimiter(route.host, route.limits, settings.max_concurrency)
        model = key, _ = self._keys[place], route.bare_model
        if model not in self.limiters:
            tables = {table_name(name): table for name, table in settings.providers.items()}
            name = f"{route.bare_model.rpartition('/')[2]} at {route.host}"
            limits = tables.get(table_name(route.model), Limits())
            self.limiters[model] = ModelLimiter(name, limits, key)
        health = Health(route, settings, partial(self._send_control, route), self.notify)
        self._lines[route.name] = RouteState(
            route, self.accounts.meter(route), self.limiters[model], health
        )
        self.record.add(route)

    @property
    def sent_args(self) -> Mapping[str, Any]:
        return self.record.sent_args

    @property
    def spent(self) -> Spent:
        return self.accounts.spent

    @property
    def in_flight(self) -> int:
        return len(self._tickets)

    def why_stopped(self, route: str) -> str | None:
        line = self._lines[route]
        return self.stopped or line.limiter.stopped or line.health.stopped

    @property
    def reasons(self) -> list[str]:
        """Why the work, or some model's part of it, was stopped."""
        parts = (part for line in self._lines.values() for part in (line.limiter, line.health))
        return list(dict.fromkeys(filter(None, [self.stopped, *(part.stopped for part in parts)])))

    def state_of(self, limiter: ModelLimiter) -> str:
        """In a word or two, why a model's calls are not leaving. Empty if they are."""
        healths = [line.health for line in self._lines.values() if line.limiter is limiter]
        now = time.monotonic()
        if limiter.stopped or any(health.stopped for health in healths):
            return "stopped"
        if outages := [health.down_since for health in healths if health.down_since]:
            return f"down {duration(now - min(outages))}"
        waiting = max(limiter.paused_until, limiter.key.paused_until) - now
        return f"wait {waiting:.0f}s" if waiting > 0.5 else ""

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        for key in self._keys.values():
            self._stop_key(key, self.stopped)

    def stop_for_set_up(self, reason: str) -> None:
        self.is_set_up_wrongly |= not self.stopped
        self.stop(reason)

    async def admit(self, route: str, size: int, priority: int) -> int:
        if reason := self.why_stopped(route):
            raise Stopped(reason)
        _, meter, limiter, _ = line = self._lines[route]
        self._has_several_jobs |= priority > 0
        tokens = meter.tokens(size)
        for tpm in limiter.limits.tpm, limiter.key.limits.tpm:
            if tpm and tokens > tpm:
                message = (
                    f"A request of about {tokens:,} tokens to {line.route.model} can never fit in "
                    f"{tpm:,} tokens a minute. Raise --tpm."
                )
                raise Unanswered(Fault("provider", line.route.role, message))
        await self._store_keeps_up()
        await limiter.enter(tokens, priority)
        try:
            await self._store_keeps_up()  # it may have fallen behind while this call queued
            reserved = await self.accounts.reserve(meter, size)
        except BaseException:
            limiter.leave()
            raise
        if reserved is None:
            limiter.leave()
            self.stop(self.accounts.over_budget)
            raise Stopped(self.stopped)
        number, self._next_ticket = self._next_ticket, self._next_ticket + 1
        self._tickets[number] = _Ticket(line, size, tokens, reserved)
        if reason := self.why_stopped(route):  # it stopped while this call was waiting
            self.settle(number, AttemptResult(), was_sent=False)
            raise Stopped(reason)
        return number

    def settle(self, ticket: int, result: AttemptResult, was_sent: bool = True) -> None:
        line, size, tokens, reserved = self._tickets.pop(ticket)
        usage, failure, used = result.usage, result.failure, tokens
        self.accounts.settle(line.meter, size, reserved, usage, failure, was_sent)
        if self.accounts.unpriced:
            self.stop_for_set_up(self.accounts.unpriced)
        if usage:
            used = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0) or tokens
            line.limiter.answered(result.seconds)
            line.health.answered()
            line.health.record(ticket, self._next_ticket, result.is_usable)
        line.limiter.leave(used - tokens)
        if failure and failure.kind != "adapted":
            self._failed(line, ticket, failure)

    def worked(self, route: str, control: HealthCheck) -> None:
        self._lines[route].health.offer(control)

    async def hold(self, route: str, suspect: BadResponse) -> bool:
        line, stands = self._lines[route], False
        # Only conversations wait an outage out: what a judge has to see is stored already.
        converses = line.route.role in ("agent", "user")
        try:
            stands = not await line.health.hold(
                suspect,
                self._next_ticket,
                is_alone=not self._has_several_jobs,
                may_wait=lambda: converses and self.queued() > 0,
            )
        finally:
            if suspect.usage and not stands:
                self.accounts.discard(line.route, suspect.usage)
        return not stands

    def adapted(self, route: str, shape: RequestShape) -> None:
        self.record.note(route, shape)

    def announce(self, topic: str, message: str) -> None:
        if self._announced.get(topic) != message:
            self._announced[topic] = message
            self.notify(message)

    def write(self, rows: Sequence[Row]) -> None:
        if self._writer:
            self._writer.write(rows)

    async def _store_keeps_up(self) -> None:
        while self._writer and self._writer.is_behind and not self.stopped:
            await anyio.sleep(0.05)

    async def _send_control(self, route: Route, control: HealthCheck) -> None:
        if usage := await self.resend(route, control):
            self.accounts.discard(route, usage)

    def _failed(self, line: RouteState, ticket: int, failure: Failure) -> None:
        route, _, limiter, health = line
        message = f"{route.model} at {route.host}: {failure.message}"
        if message not in self.errors:
            self.errors.append(message)
        if failure.kind == "retry":
            limiter.traffic.retries += 1
        elif failure.kind == "stop":
            self._stop_key(limiter.key, message)
        elif failure.kind == "stop_model" and not failure.status:  # a server's word is checked
            health.stop(failure.message)
        elif failure.kind == "wait" or failure.may_be_crowding:
            limiter.refused(failure.wait)
            if failure.status == 402:  # the credit is the key's
                limiter.key.refused(failure.wait)
        if failure.kind != "wait":
            health.record(ticket, self._next_ticket, is_usable=False)
        if failure.kind not in MODEL_FAULTS:
            health.failed(failure.message)

    def _stop_key(self, key: RateLimiter, reason: str) -> None:
        for limiter in key, *(one for one in self.limiters.values() if one.key is key):
            limiter.stop(reason)
