"""One model call: as many attempts as the policy asks for, each admitted by the coordinator."""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.admission.coordinator import (
    AttemptResult,
    CoordinatorClient,
    HealthCheck,
    Unanswered,
    rank_as_check,
)
from seatau_harness.providers.admission.rate_limiter import ALONE, FIRST, Stopped
from seatau_harness.providers.deadline import Deadline, DeadlineQueue
from seatau_harness.providers.log import AttemptLog, CallLog
from seatau_harness.providers.policy.decide import Blame, History, Stop
from seatau_harness.providers.policy.health import BadResponse
from seatau_harness.providers.policy.loop import obey
from seatau_harness.providers.responses.completions import Answer, is_usable
from seatau_harness.providers.responses.failures import OWN_FAULTS, Failure
from seatau_harness.providers.responses.gateway_notices import GatewayNotices
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.adapter import Adapter, RequestShape
from seatau_harness.store.values import Usage

if TYPE_CHECKING:
    from seatau_harness.providers.transports.pool import Pool


class Client:
    def __init__(
        self,
        coordinator: CoordinatorClient,
        retry_delay: float,
        log: CallLog,
        adapted: Callable[[str, RequestShape], None],
        announce: Callable[[str, str], None],
    ) -> None:
        """`adapted` records the shape of a route's requests, and `announce` tells the user."""
        self._adapted, self._announce = adapted, announce
        self.coordinator = coordinator
        self._retry_delay, self._log = retry_delay, log
        self._pool: Pool | None = None
        self._senders: dict[Route, _Sender] = {}

    def add(self, routes: Sequence[Route]) -> None:
        """Add routes before any call is open: importing LiteLLM blocks the loop for seconds."""
        from seatau_harness.providers.transports.pool import Pool  # slow, and not always needed

        self._pool = self._pool or Pool()
        for route in routes:
            self._senders[route] = _Sender(
                route,
                self.coordinator,
                self._log,
                Adapter(route, self._pool, self._adapted, self._announce),
                DeadlineQueue(route.timeout),
                GatewayNotices(),
                History(route.max_retries),
            )

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    def call(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Awaitable[Answer]:
        """Return an answer. Its fault, if it has one, is confirmed as the model's own.

        Raises `Unanswered` when the retries are used up, and `Stopped` if no call can work.
        """
        sender = self._senders[route]
        return obey(_ModelCall(sender, request, seed, priority), sender.fresh, self._retry_delay)

    def call_once(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Awaitable[Answer]:
        """Return an answer whose fault is unchecked. Raises any other `Failure`, with no retry."""
        return obey(_SingleCall(self._senders[route], request, seed, priority), _ONCE, 0)


_ONCE = History(max_retries=0)


@dataclass(slots=True)
class _Sender:
    """What one process keeps for the calls of one route."""

    route: Route
    coordinator: CoordinatorClient
    log: CallLog
    adapter: Adapter
    deadlines: DeadlineQueue
    notices: GatewayNotices
    fresh: History
    best_rank: tuple[bool, int] | None = None  # of the health checks that it has offered

    def offer_as_check(self, request: Request, seed: int | None) -> None:
        rank = rank_as_check(request)
        if self.best_rank is None or rank < self.best_rank:
            self.best_rank = rank
            self.coordinator.worked(self.route.name, HealthCheck.of(request, seed))


@dataclass(slots=True)
class _ModelCall:
    """A model call, as work for the policy's loop."""

    sender: _Sender
    request: Request
    seed: int | None
    priority: int
    is_discarded: bool = False
    ticket: int = -1  # of the last attempt
    answer: Answer | None = None  # of the last attempt, if it was unusable

    async def attempt(self, history: History) -> Answer:
        sender, request = self.sender, self.request
        route, coordinator, adapter = sender.route, sender.coordinator, sender.adapter
        if adapter.is_behind:
            await adapter.catch_up()
        priority = ALONE if history.is_alone else self.priority
        ticket, limit = await coordinator.admit(route.name, request.size, priority, request.most)
        self.ticket, self.answer = ticket, None
        result, started = AttemptResult(), time.monotonic()
        log = AttemptLog(sender.log, ticket, route)
        try:
            try:
                with Deadline(sender.deadlines):
                    answer = await adapter.send(request, self.seed, log, limit)
            except TimeoutError:
                late = f"No whole response within {route.timeout:g} s (--request-timeout)."
                raise Failure("retry", late, is_billed=True) from None
            sender.notices.check(request, answer)
            answer.seconds = time.monotonic() - started
            answer.is_usable = usable = is_usable(answer)
            result = AttemptResult(answer.seconds, answer.usage, None, usable, self.is_discarded)
            if usable:
                sender.offer_as_check(request, self.seed)
            log.answered(answer)
        except Failure as failure:
            failure.message = route.scrub(failure.message)
            result = AttemptResult(failure=failure)
            log.failed(failure)
            raise
        except BaseException:
            log.abandoned()
            raise
        finally:
            coordinator.settle(ticket, result)
        if usable or route.provider == SCRIPTED:
            return answer
        self.answer = answer
        message = answer.fault.message if answer.fault else "Its replies are empty or malformed."
        if answer.is_doubtful:
            message = f"It replied: {route.scrub(answer.reply.content or ''):.200}"
        raise Failure("unusable", message)

    async def hold(self, failure: Failure, is_final: bool) -> bool:
        bad = BadResponse(self.ticket, failure.kind, failure.message, is_final)
        usage = self.answer.usage if self.answer else None
        return await self.sender.coordinator.hold(self.sender.route.name, bad, usage, self._check)

    def end(self, failure: Failure, decision: Blame | Stop) -> Answer:
        route = self.sender.route
        described = f"{route.model} at {route.host}: {failure.message}"
        if isinstance(decision, Stop):
            raise Stopped(described)
        if not decision.is_own:
            raise Unanswered(Fault("provider", route.role, described))
        fault = Fault(failure.kind, route.role, failure.message)
        return self.answer or Answer(Reply(), Usage(cost=0.0), route.host, fault, is_usable=False)

    async def _check(self, check: HealthCheck | None) -> bool:
        request, seed = check or (self.request, self.seed)
        call = _SingleCall(self.sender, request, seed, FIRST, is_discarded=True)
        try:
            return (await obey(call, _ONCE, 0)).is_usable
        except Failure:
            return False


class _SingleCall(_ModelCall):
    """A call that ends on its first failure. Being told to wait or to adapt is none."""

    __slots__ = ()

    async def attempt(self, history: History) -> Answer:
        try:
            return await _ModelCall.attempt(self, history)
        except Failure as failure:
            if failure.kind not in OWN_FAULTS:
                raise
            return _ModelCall.end(self, failure, Blame(is_own=True))

    async def hold(self, failure: Failure, is_final: bool) -> bool:
        return False

    def end(self, failure: Failure, decision: Blame | Stop) -> Answer:
        raise failure
