"""One model call: as many attempts as it takes, each admitted by the coordinator."""

import asyncio
import time
from collections.abc import Sequence

import anyio
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from seatau_harness.conversation.chat import Reply, Request
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.adapter import Adapter
from seatau_harness.providers.completions import Answer, fill_blank_arguments
from seatau_harness.providers.coordinator import AttemptResult, CoordinatorClient, Unanswered
from seatau_harness.providers.failures import MODEL_FAULTS, Failure
from seatau_harness.providers.health import Probe
from seatau_harness.providers.log import AttemptLog, CallLog
from seatau_harness.providers.rate_limiter import FIRST, Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.providers.transports.pool import Pool
from seatau_harness.store.records import Usage

LONGEST_BACKOFF = 60.0


class Client:
    def __init__(self, coordinator: CoordinatorClient, retry_delay: float, log: CallLog) -> None:
        self.coordinator = coordinator
        self._retry_delay, self._log = retry_delay, log
        self._pool = Pool()
        self._adapters: dict[Route, Adapter] = {}

    def add(self, routes: Sequence[Route]) -> None:
        """Add routes before any call is open: importing LiteLLM blocks the loop for seconds."""
        for route in routes:
            self._adapters[route] = Adapter(route, self._pool, self.coordinator.adapted)

    async def close(self) -> None:
        await self._pool.close()

    async def call(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Answer:
        """Raises `Unanswered` when the retries are used up, and `Stopped` if no call can work."""
        try:
            try:
                return await self.call_once(route, request, seed, priority)
            except Failure as failure:  # tenacity starts only now: it costs a tenth of a call
                return await self._retry(failure, route, request, seed, priority)
        except Failure as failure:
            message = f"{route.model} at {route.host}: {failure.message}"
            if failure.kind in ("stop", "stop_model"):
                raise Stopped(message) from None
            raise Unanswered(Fault("provider", route.role, message)) from None

    async def _retry(
        self, first: Failure, route: Route, request: Request, seed: int | None, priority: int
    ) -> Answer:
        async for attempt in AsyncRetrying(
            retry=retry_if_exception(lambda e: isinstance(e, Failure) and e.kind == "retry"),
            stop=stop_after_attempt(route.max_retries + 1),
            wait=wait_random_exponential(
                self._retry_delay, LONGEST_BACKOFF, min=self._retry_delay / 2
            ),
            sleep=anyio.sleep,
            reraise=True,
        ):
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first
                return await self.call_once(route, request, seed, priority)
        raise AssertionError("tenacity either yields or raises")

    async def call_once(
        self, route: Route, request: Request, seed: int | None = None, priority: int = 0
    ) -> Answer:
        """One attempt. Being told to wait, or to adapt the request, does not count as one."""
        while True:
            await self._adapters[route].ready()
            ticket = await self.coordinator.admit(route.name, request.size, priority)
            try:
                return await self._send(ticket, route, request, seed)
            except Failure as failure:
                if failure.kind in MODEL_FAULTS:
                    fault = Fault(failure.kind, route.role, failure.message)
                    return Answer(Reply(), Usage(cost=0.0), route.host, fault)
                if failure.kind not in ("wait", "adapted"):
                    raise

    async def resend(self, route: Route, control: Probe) -> Usage | None:
        """Send a control once, ahead of the queue. Returns what its reply used, if there is one."""
        try:
            return (await self.call_once(route, *control, FIRST)).usage
        except Failure:
            return None

    async def _send(self, ticket: int, route: Route, request: Request, seed: int | None) -> Answer:
        result, started = AttemptResult(), time.monotonic()
        log = AttemptLog(self._log, ticket, route)
        try:
            try:
                # Not `anyio.fail_after`, which takes 22 microseconds a call to this one's 7.
                async with asyncio.timeout(route.timeout):
                    answer = await self._adapters[route].send(request, seed, log)
            except TimeoutError:
                late = f"No whole response within {route.timeout:g} s (--request-timeout)."
                raise Failure("retry", late, is_billed=True) from None
            fill_blank_arguments(answer, request.tools)
            answer.seconds = time.monotonic() - started
            result = AttemptResult(answer.seconds, answer.usage)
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
