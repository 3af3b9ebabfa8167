"""Decides which calls may start and when, and counts their cost. A sweep has one coordinator.

The main process calls it directly. A worker sends it messages, through the same `CoordinatorClient`
methods.
"""

import itertools
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import anyio

from seatau_harness.common.asking import NoAnswer
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.adaptation_record import AdaptationRecord
from seatau_harness.providers.adapter import Form
from seatau_harness.providers.budget import Budget, Meter
from seatau_harness.providers.failures import Failure
from seatau_harness.providers.rate_limiter import RateLimiter, Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.records import Spent, Usage
from seatau_harness.store.rows import Row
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


class CoordinatorClient(Protocol):
    async def admit(self, route: str, size: int, priority: int) -> int:
        """Wait until a request of this many bytes may leave. Returns a ticket to settle."""

    def settle(self, ticket: int, result: AttemptResult) -> None: ...

    def adapted(self, route: str, form: Form) -> None:
        """Record the form in which a route's requests are being answered."""

    def write(self, rows: Sequence[Row]) -> None: ...


class _Ticket(NamedTuple):
    meter: Meter
    limiter: RateLimiter
    size: int
    tokens: int
    reserved: float


class Coordinator:
    def __init__(
        self,
        settings: CallSettings,
        writer: Writer | None,
        spent: Mapping[str, Spent],
        notify: Callable[[str], None],
    ) -> None:
        self.notify = notify
        self.limiters: dict[tuple[bytes, str | None], RateLimiter] = {}
        self.record = AdaptationRecord(notify, self.write)
        self.errors: deque[str] = deque(maxlen=8)
        self.stopped: str | None = None
        self.is_unpriced = False
        self.spent = Spent.sum(spent.values())
        self.budget = None if settings.budget is None else Budget(settings.budget, self.spent.cost)
        if self.budget and self.spent.unpriced_calls:
            notify(f"The budget leaves out {self.spent.unpriced_calls:,} calls of unknown cost.")
        self._settings, self._writer, self._spent_by_role = settings, writer, spent
        self._stopped_routes: dict[str, str] = {}
        self._failing_since: dict[str, float] = {}  # since when a route has had no reply
        self._routes: dict[str, tuple[Meter, RateLimiter]] = {}
        self._tickets: dict[int, _Ticket] = {}
        self._numbers = itertools.count()

    def add(self, route: Route) -> None:
        """Routes with one endpoint and key share a limiter, and so its limits."""
        place = (route.endpoint, route.api_key)
        if place not in self.limiters:
            self.limiters[place] = RateLimiter(
                route.host, route.limits, self._settings.max_concurrency
            )
        before = self._spent_by_role.get(route.role)
        typical_cost = before.cost / before.calls if before and before.cost else None
        self._routes[route.name] = (Meter(route, typical_cost), self.limiters[place])
        self.record.add(route)

    @property
    def sent_args(self) -> Mapping[str, Any]:
        return self.record.sent_args

    @property
    def in_flight(self) -> int:
        return len(self._tickets)

    def why_stopped(self, route: str) -> str | None:
        return self.stopped or self._routes[route][1].stopped or self._stopped_routes.get(route)

    @property
    def reasons(self) -> list[str]:
        """Why the work, or some endpoint's part of it, was stopped."""
        reasons = [self.stopped, *(limiter.stopped for limiter in self.limiters.values())]
        return list(dict.fromkeys(filter(None, [*reasons, *self._stopped_routes.values()])))

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        for limiter in self.limiters.values():
            limiter.stop(self.stopped)

    async def admit(self, route: str, size: int, priority: int) -> int:
        if reason := self.why_stopped(route):
            raise Stopped(reason)
        meter, limiter = self._routes[route]
        tokens = meter.tokens(size)
        if limiter.limits.tpm and tokens > limiter.limits.tpm:
            message = (
                f"A request of about {tokens:,} tokens to {meter.route.model} can never fit in "
                f"{limiter.limits.tpm:,} tokens a minute. Raise --tpm."
            )
            raise Unanswered(Fault("provider", meter.route.role, message))
        while self._writer and self._writer.is_behind and not self.stopped:
            await anyio.sleep(0.05)
        await limiter.enter(tokens, priority)
        try:
            reserved = await self.budget.reserve(meter, size) if self.budget else 0.0
        except BaseException:
            limiter.leave()
            raise
        if reserved is None:
            limiter.leave()
            self.stop(self._over_budget())
            raise Stopped(self.stopped)
        number = next(self._numbers)
        self._tickets[number] = _Ticket(meter, limiter, size, tokens, reserved)
        if reason := self.why_stopped(route):  # it stopped while this call was waiting
            self.settle(number, AttemptResult(), was_sent=False)
            raise Stopped(reason)
        return number

    def settle(self, ticket: int, result: AttemptResult, was_sent: bool = True) -> None:
        meter, limiter, size, tokens, reserved = self._tickets.pop(ticket)
        usage, failure, cost, used = result.usage, result.failure, 0.0, tokens
        if usage:
            prompt, completion = usage.prompt_tokens or 0, usage.completion_tokens or 0
            cost, used = usage.cost or 0.0, prompt + completion or tokens
            call = Spent(1, int(usage.cost is None), prompt, completion, cost)
            self.spent = Spent.sum([self.spent, call])
            meter.observe(size, usage)
            limiter.answered(result.seconds)
            self._failing_since.pop(meter.route.name, None)
        limiter.leave(used - tokens)
        if failure and failure.kind != "adapted":
            self._failed(meter.route, limiter, failure)
        if self.budget:
            is_billed = failure.is_billed if failure else was_sent
            if is_billed and (usage is None or usage.cost is None):
                cost = reserved
                if usage and meter.most_cost(size) is None:
                    self._refuse_unpriced(meter.route)
            self.budget.settle(meter, reserved, cost)

    def adapted(self, route: str, form: Form) -> None:
        self.record.note(route, form)

    def write(self, rows: Sequence[Row]) -> None:
        if self._writer:
            self._writer.write(rows)

    def _failed(self, route: Route, limiter: RateLimiter, failure: Failure) -> None:
        message = f"{route.model} at {limiter.name}: {failure.message}"
        if message not in self.errors:
            self.errors.append(message)
        if failure.kind == "retry":
            limiter.traffic.retries += 1
        elif failure.kind == "stop":
            limiter.stop(message)
        elif failure.kind == "wait":
            limiter.refused(failure.wait)
        now = time.monotonic()
        if now - self._failing_since.setdefault(route.name, now) > self._settings.max_wait:
            self._stopped_routes.setdefault(
                route.name, f"{message} There has been no reply for longer than --max-wait."
            )
        elif failure.kind == "stop_model":
            self._stopped_routes.setdefault(route.name, message)

    def _over_budget(self) -> str:
        assert self.budget
        return (
            f"The budget of ${self.budget.dollars:,.6g} is reached: ${self.budget.spent:,.4f} is "
            "spent, and the next call might pass it. Raise --budget to go on."
        )

    def _refuse_unpriced(self, route: Route) -> None:
        self.is_unpriced = True
        self.stop(
            f"--budget cannot be kept: {route.model} has no known price, and its server reports no "
            f"""cost. Give one: --prices '{{"{route.model}": {{"input": 0.5, "output": 2}}}}' """
            "(dollars a million tokens)."
        )
