"""The one loop that repeats attempts, as `decide` says. It knows nothing of what they are."""

from typing import Protocol, TypeVar

import anyio
from tenacity import RetryCallState, Retrying, wait_random_exponential

from seatau_harness.providers.policy.decide import (
    Adapt,
    Blame,
    History,
    Hold,
    Retry,
    Stop,
    decide,
)
from seatau_harness.providers.responses.failures import Failure

T_co = TypeVar("T_co", covariant=True)
LONGEST_BACKOFF = 60.0


class Attemptable(Protocol[T_co]):
    """Something that can be attempted, such as a model call or an outside agent's episode."""

    async def attempt(self, history: History) -> T_co:
        """Make one attempt. Raises `Failure` unless its result is usable."""

    async def hold(self, failure: Failure, is_final: bool) -> bool:
        """Return true once the failure has proved to be an outage, which is over.

        This is `Health.hold`, given a way to send a health check.
        """

    def end(self, failure: Failure, decision: Blame | Stop) -> T_co:
        """Return or raise what comes of work that ends on this failure."""


async def obey(work: Attemptable[T_co], history: History, retry_delay: float) -> T_co:
    """Attempt the work until it has a usable result, or `decide` ends it."""
    while True:
        try:
            return await work.attempt(history)
        except Failure as error:
            failure = error
        decision = decide(failure, history)
        if isinstance(decision, Hold):
            try:
                was_outage = await work.hold(failure, decision.is_final)
            except Failure as outage:  # it has lasted too long
                return work.end(outage, Stop() if outage.kind == "stop" else Blame(is_own=False))
            if was_outage:  # so that attempt does not count
                history = history._replace(has_overflowed=False)
                continue
            decision = decide(failure, history._replace(is_confirmed=True))
        match decision:
            case Retry():
                if decision.backs_off:
                    await anyio.sleep(backoff(retry_delay, history.retries))
                history = decision.history
            case Adapt():
                pass
            case Blame() | Stop():
                return work.end(failure, decision)


def backoff(retry_delay: float, retries: int) -> float:
    """Return the seconds to wait after this many retries, with jitter.

    Only tenacity's waits are used, since its loop would cost CPU on every call that works.
    """
    state = RetryCallState(Retrying(), None, (), {})
    state.attempt_number = retries + 1
    shortest = min(retry_delay / 2, LONGEST_BACKOFF)
    return wait_random_exponential(retry_delay, LONGEST_BACKOFF, min=shortest)(state)


def longest_wait(retry_delay: float, retries: int) -> float:
    """Return the most seconds that the back-offs of this many retries take together."""
    return sum(min(retry_delay * 2.0**n, LONGEST_BACKOFF) for n in range(min(retries, 999)))
