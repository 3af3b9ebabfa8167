"""Decides which calls may start and when, and counts their cost. A sweep has one coordinator.

The main process calls it directly. A worker sends it messages, through the same `CoordinatorClient`
methods.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import anyio

from seatau_harness.common.asking import NoAnswer
from seatau_harness.common.wording import duration
from seatau_harness.conversation.chat import SPEECH_ROLES, Request
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.providers.admission.rate_limiter import ModelLimiter, RateLimiter, Stopped
from seatau_harness.providers.admission.stop_switch import StopSwitch
from seatau_harness.providers.notices import Notices
from seatau_harness.providers.policy.health import BadResponse, Health, SendCheck
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route, table_name
from seatau_harness.providers.spending.accounts import Accounts
from seatau_harness.providers.spending.meter import CostReservation, Meter
from seatau_harness.providers.spending.reply_limit import ReplyLimit
from seatau_harness.settings.calls import CallSettings, Limits
from seatau_harness.store.values import Usage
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
    is_discarded: bool = False  # it is a health check, whose reply is in no journal


class HealthCheck(NamedTuple):
    """A request that has worked, and can be sent again later and from another process."""

    request: Request
    seed: int | None

    @classmethod
    def of(cls, request: Request, seed: int | None) -> Self:
        return cls(replace(request, chat=request.chat.fork(), subject=None, replica=None), seed)


def rank_as_check(request: Request) -> tuple[bool, int]:
    """The lowest is best: with tools, so that it tries the server's tool parser too, and small."""
    return request.tools is None, request.size


Admission = tuple[int, ReplyLimit | None]  # a ticket to settle, and the budget's limit on the reply


class CoordinatorClient(Protocol):
    async def admit(
        self, route: str, size: int, priority: int, most: float | None = None
    ) -> Admission:
        """Wait until a request of this many bytes may leave.

        A request that is not priced by its tokens gives the `most` dollars that it can cost.
        """

    async def reserve(self, route: str, size: int, most: float) -> Admission:
        """Set dollars aside for a reply that a server may begin unasked. No rate limit applies."""

    def settle(self, ticket: int, result: AttemptResult) -> None: ...

    def charge(self, route: str, usage: Usage) -> None:
        """Count usage that did not pass through admission, such as an outside agent's."""

    def worked(self, route: str, check: HealthCheck) -> None:
        """Keep a request that got a usable reply, to try the server with later."""

    async def hold(
        self, route: str, bad: BadResponse, usage: Usage | None, send: SendCheck[HealthCheck]
    ) -> bool:
        """As `Health.hold`. A reply's `usage` counts as discarded, unless it is confirmed."""


class RouteState(NamedTuple):
    """All that the coordinator keeps of one route."""

    route: Route
    meter: Meter
    limiter: ModelLimiter
    health: Health[HealthCheck]


class _Ticket(NamedTuple):
    state: RouteState
    size: int
    tokens: int | None  # as counted by the rate limit, if it passed through that
    reserved: CostReservation


class Coordinator:
    def __init__(
        self,
        settings: CallSettings,
        writer: Writer | None,
        accounts: Accounts,
        notices: Notices,
        switch: StopSwitch,
        queued: Callable[[], int],
    ) -> None:
        """`queued` says how many jobs have yet to start."""
        self.limiters: dict[tuple[RateLimiter, str], ModelLimiter] = {}
        self._accounts = accounts
        self._settings, self._writer, self.queued = settings, writer, queued
        self._notices, self._switch = notices, switch
        switch.on_stop(self._stop_every_key)
        self._keys: dict[tuple[bytes, str | None], RateLimiter] = {}
        self._states: dict[str, RouteState] = {}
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
        name = f"The {route.role} model {route.model} at {route.host}"
        health = Health[HealthCheck](name, route.max_retries, settings, self._notices.notify)
        self._states[route.name] = RouteState(
            route, self._accounts.meter(route), self.limiters[model], health
        )

    @property
    def in_flight(self) -> int:
        return len(self._tickets)

    def why_stopped(self, route: str) -> str | None:
        state = self._states[route]
        return self._switch.reason or state.limiter.stopped or state.health.breaker.reason

    @property
    def reasons(self) -> list[str]:
        """Why the work, or some model's part of it, was stopped."""
        reasons = [self._switch.reason]
        for state in self._states.values():
            reasons += state.limiter.stopped, state.health.breaker.reason
        return list(dict.fromkeys(filter(None, reasons)))

    def state_of(self, limiter: ModelLimiter) -> str:
        """In a word or two, why a model's calls are not leaving. Empty if they are."""
        breakers = [
            state.health.breaker for state in self._states.values() if state.limiter is limiter
        ]
        now = time.monotonic()
        if limiter.stopped or any(breaker.reason for breaker in breakers):
            return "stopped"
        if outages := [breaker.opened_at for breaker in breakers if breaker.is_down]:
            return f"down {duration(now - min(outages))}"
        waiting = max(limiter.paused_until, limiter.key.paused_until) - now
        return f"wait {waiting:.0f}s" if waiting > 0.5 else ""

    async def admit(
        self, route: str, size: int, priority: int, most: float | None = None
    ) -> Admission:
        if reason := self.why_stopped(route):
            raise Stopped(reason)
        _, meter, limiter, _ = state = self._states[route]
        self._has_several_jobs |= priority > 0
        tokens = meter.tokens(size)
        for tpm in limiter.limits.tpm, limiter.key.limits.tpm:
            if tpm and tokens > tpm:
                message = (
                    f"A request of about {tokens:,} tokens to {state.route.model} can never fit in "
                    f"{tpm:,} tokens a minute. Raise --tpm."
                )
                raise Unanswered(Fault("provider", state.route.role, message))
        if self._is_store_behind:
            await self._store_keeps_up()
        await limiter.enter(tokens, priority)
        try:
            if self._is_store_behind:  # it may have fallen behind while this call queued
                await self._store_keeps_up()
            reserved = await self._set_aside(meter, size, most)
        except BaseException:
            limiter.leave()
            raise
        return self._issue(_Ticket(state, size, tokens, reserved))

    async def reserve(self, route: str, size: int, most: float) -> Admission:
        state = self._states[route]
        reserved = await self._set_aside(state.meter, size, most)
        return self._issue(_Ticket(state, size, None, reserved))

    async def _set_aside(self, meter: Meter, size: int, most: float | None) -> CostReservation:
        if (reserved := await self._accounts.reserve(meter, size, most)) is None:
            self._switch.stop(self._accounts.over_budget)
            raise Stopped(self._switch.reason)
        return reserved

    def _issue(self, ticket: _Ticket) -> Admission:
        number, self._next_ticket = self._next_ticket, self._next_ticket + 1
        self._tickets[number] = ticket
        ticket.state.health.begin(number)
        if reason := self.why_stopped(ticket.state.route.name):  # while this call was waiting
            self.settle(number, AttemptResult(), was_sent=False)
            raise Stopped(reason)
        return number, ticket.reserved.limit

    def settle(self, ticket: int, result: AttemptResult, was_sent: bool = True) -> None:
        state, size, tokens, reserved = self._tickets.pop(ticket)
        usage, failure, used = result.usage, result.failure, tokens or 0
        self._accounts.settle(state.meter, size, reserved, usage, failure, was_sent)
        if self._accounts.unpriced:
            self._switch.stop_for_set_up(self._accounts.unpriced)
        if usage:
            used = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0) or used
            if not state.route.billing.limits_cache_reads:
                used -= min(usage.cached_tokens or 0, used)
            state.limiter.answered(result.seconds)
            state.health.record(ticket, None if result.is_usable else "unusable")
            if result.is_discarded:
                self._accounts.discard(state.route, usage)
        if tokens is not None:
            state.limiter.leave(used - tokens)
        if failure and failure.kind != "adapted":
            self._failed(state, ticket, failure)
        elif not usage:
            state.health.forget(ticket)

    def charge(self, route: str, usage: Usage) -> None:
        self._accounts.charge(self._states[route].meter, usage)
        if self._accounts.unpriced:
            self._switch.stop_for_set_up(self._accounts.unpriced)

    def health_of(self, route: str) -> Health[Any]:
        """For an outside agent, whose attempts are episodes and do not pass through here."""
        return self._states[route].health

    def worked(self, route: str, check: HealthCheck) -> None:
        health = self._states[route].health
        health.check = min(health.check or check, check, key=lambda c: rank_as_check(c.request))

    async def hold(
        self, route: str, bad: BadResponse, usage: Usage | None, send: SendCheck[HealthCheck]
    ) -> bool:
        state, is_confirmed = self._states[route], False
        # Only conversations wait an outage out: what a judge has to see is stored already.
        converses = state.route.role in ("agent", "user", *SPEECH_ROLES)
        try:
            is_confirmed = not await state.health.hold(
                bad,
                send,
                is_alone=not self._has_several_jobs,
                may_wait=lambda: converses and self.queued() > 0,
            )
        finally:
            if usage and not is_confirmed:
                self._accounts.discard(state.route, usage)
        return not is_confirmed

    @property
    def _is_store_behind(self) -> bool:
        return bool(self._writer and self._writer.is_behind and not self._switch.reason)

    async def _store_keeps_up(self) -> None:
        while self._is_store_behind:
            await anyio.sleep(0.05)

    def _failed(self, state: RouteState, ticket: int, failure: Failure) -> None:
        route, _, limiter, health = state
        message = f"{route.model} at {route.host}: {failure.message}"
        self._notices.add_error(message)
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
        if failure.can_move:  # it counts against one replica's breaker, not the route's
            health.forget(ticket)
        else:
            health.record(ticket, failure.kind, failure.message)

    def _stop_every_key(self, reason: str) -> None:
        for key in self._keys.values():
            self._stop_key(key, reason)

    def _stop_key(self, key: RateLimiter, reason: str) -> None:
        for limiter in key, *(one for one in self.limiters.values() if one.key is key):
            limiter.stop(reason)
