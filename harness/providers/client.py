"""One model call: as many attempts as it takes, each admitted by the coordinator."""

import random
import time
from collections.abc import Sequence

import anyio

from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.metrics.score import Fault
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.admission.coordinator import (
    AttemptResult,
    CoordinatorClient,
    Unanswered,
)
from seatau_harness.providers.admission.health import (
    BURST,
    BadResponse,
    HealthCheck,
    longest_backoff,
    rank_as_control,
)
from seatau_harness.providers.admission.rate_limiter import ALONE, FIRST, Stopped
from seatau_harness.providers.deadline import Deadline, DeadlineQueue
from seatau_harness.providers.log import AttemptLog, CallLog
from seatau_harness.providers.responses.completions import Answer, is_usable
from seatau_harness.providers.responses.failures import MODEL_FAULTS, Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.adapter import Adapter
from seatau_harness.providers.transports.pool import Pool
from seatau_harness.store.values import Usage


class Client:
    def __init__(self, coordinator: CoordinatorClient, retry_delay: float, log: CallLog) -> None:
        self.coordinator = coordinator
        self._retry_delay, self._log = retry_delay, log
        self._pool = Pool()
        self._adapters: dict[Route, Adapter] = {}
        self._deadlines: dict[Route, DeadlineQueue] = {}
        self._control_ranks: dict[Route, tuple[bool, int]] = {}

    def add(self, routes: Sequence[Route]) -> None:
        """Add routes before any call is open: importing LiteLLM blocks the loop for seconds."""
        for route in routes:
            self._deadlines[route] = DeadlineQueue(route.timeout)
            self._adapters[route] = Adapter(
                route, self._pool, self.coordinator.adapted, self.coordinator.announce
            )

    async def close(self) -> None:
        await self._pool.close()

    async def call(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Answer:
        """An answer's fault is the model's own: it has been checked against the server's health.

        Raises `Unanswered` when the retries are used up, and `Stopped` if no call can work.
        """
        retries, has_overflowed = 0, False
        while True:
            ticket, outcome = await self._attempt(route, request, seed, priority)
            if ticket is None or route.provider == SCRIPTED:
                return _answer(route, outcome)
            if isinstance(outcome, Failure) and outcome.kind == "stop":
                raise Stopped(_described(route, outcome))
            if has_overflowed and _is_true_overflow(outcome, priority):
                return _answer(route, outcome)
            is_final = retries >= _most_retries(route, outcome)
            if await self._hold(route, _suspect(ticket, request, seed, outcome, is_final)):
                has_overflowed = False  # the server was down, so that attempt does not count
            elif isinstance(outcome, Answer):
                return outcome
            elif outcome.kind == "context_overflow":  # it has to repeat
                has_overflowed, priority = True, ALONE if outcome.may_be_crowding else priority
            elif outcome.kind in MODEL_FAULTS:
                return _answer(route, outcome)
            elif is_final:
                raise _unanswered(route, outcome)
            else:
                longest = longest_backoff(self._retry_delay, retries)
                await anyio.sleep(random.uniform(min(self._retry_delay / 2, longest), longest))
                retries += 1

    async def call_once(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Answer:
        """One attempt, whose fault is unchecked. Raises `Failure` if it is not the model's."""
        return _answer(route, (await self._attempt(route, request, seed, priority))[1])

    async def resend(self, route: Route, control: HealthCheck) -> Usage | None:
        """Send a control once, ahead of the queue. Returns what its reply used, if there is one."""
        _, outcome = await self._attempt(route, *control, FIRST)
        return outcome.usage if isinstance(outcome, Answer) else None

    async def _hold(self, route: Route, suspect: BadResponse) -> bool:
        try:
            return await self.coordinator.hold(route.name, suspect)
        except Failure as failure:
            raise _unanswered(route, failure) from None

    async def _attempt(
        self, route: Route, request: Request, seed: int | None, priority: int
    ) -> tuple[int | None, Answer | Failure]:
        """Being told to wait, or to adapt the request, does not count as an attempt.

        The ticket is returned only with a bad response, which may have to be held.
        """
        while True:
            await self._adapters[route].ready()
            ticket = await self.coordinator.admit(route.name, request.size, priority)
            try:
                answer = await self._send(ticket, route, request, seed)
            except Failure as failure:
                if failure.kind not in ("wait", "adapted"):
                    return ticket, failure
            else:
                return None if answer.is_usable else ticket, answer

    def _offer(self, route: Route, request: Request, seed: int | None) -> None:
        rank = rank_as_control(request)
        if route not in self._control_ranks or rank < self._control_ranks[route]:
            self._control_ranks[route] = rank
            self.coordinator.worked(route.name, HealthCheck.of(request, seed))

    async def _send(self, ticket: int, route: Route, request: Request, seed: int | None) -> Answer:
        result, started = AttemptResult(), time.monotonic()
        log = AttemptLog(self._log, ticket, route)
        try:
            try:
                with Deadline(self._deadlines[route]):
                    answer = await self._adapters[route].send(request, seed, log)
            except TimeoutError:
                late = f"No whole response within {route.timeout:g} s (--request-timeout)."
                raise Failure("retry", late, is_billed=True) from None
            answer.seconds = time.monotonic() - started
            answer.is_usable = is_usable(answer)
            result = AttemptResult(answer.seconds, answer.usage, None, answer.is_usable)
            if answer.is_usable:
                self._offer(route, request, seed)
            log.answered(answer)
            return answer
        except Failure as failure:
            failure.message = route.scrub(failure.message)
            result = AttemptResult(failure=failure)
            log.failed(failure)
            raise
        except BaseException:
            log.abandoned()
            raise
        finally:
            self.coordinator.settle(ticket, result)


def _is_true_overflow(outcome: Answer | Failure, priority: int) -> bool:
    """Other open requests cannot have caused it."""
    if isinstance(outcome, Answer) or outcome.kind != "context_overflow":
        return False
    return priority == ALONE or not outcome.may_be_crowding


def _most_retries(route: Route, outcome: Answer | Failure) -> int:
    if isinstance(outcome, Answer) or outcome.kind not in ("retry", "stop_model"):
        return 0
    return route.max_retries if outcome.kind == "retry" else min(route.max_retries, BURST - 1)


def _suspect(
    ticket: int, request: Request, seed: int | None, outcome: Answer | Failure, is_final: bool
) -> BadResponse:
    probe = HealthCheck.of(request, seed)
    if isinstance(outcome, Answer):
        message = outcome.fault.message if outcome.fault else "Its replies are empty or malformed."
        return BadResponse(ticket, probe, "model", message, usage=outcome.usage)
    kind = "model" if outcome.kind in MODEL_FAULTS else outcome.kind
    return BadResponse(ticket, probe, kind, outcome.message, is_final or kind == "stop_model")


def _answer(route: Route, outcome: Answer | Failure) -> Answer:
    if isinstance(outcome, Answer):
        return outcome
    if outcome.kind not in MODEL_FAULTS:
        raise outcome
    fault = Fault(outcome.kind, route.role, outcome.message)
    return Answer(Reply(), Usage(cost=0.0), route.host, fault, is_usable=False)


def _described(route: Route, failure: Failure) -> str:
    return f"{route.model} at {route.host}: {failure.message}"


def _unanswered(route: Route, failure: Failure) -> Unanswered:
    return Unanswered(Fault("provider", route.role, _described(route, failure)))
