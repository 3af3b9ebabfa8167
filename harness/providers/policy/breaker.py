"""The circuit breaker of one address. It does no I/O, and is told the time.

| State     | trip | begin_check | end_check           | worked | stop    |
|-----------|------|-------------|---------------------|--------|---------|
| CLOSED    | OPEN |             |                     |        | STOPPED |
| OPEN      |      | HALF_OPEN   |                     | CLOSED | STOPPED |
| HALF_OPEN |      |             | OPEN, a longer wait | CLOSED | STOPPED |

Its owner says when to trip it. For a replica a few failures will do, since the others take its
calls. For a whole route it takes evidence, since faults in an outage are drawn again.
"""

from enum import Enum, auto

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.05, 15.0  # between two health checks
GROWTH = 1.5


class BreakerState(Enum):
    CLOSED = auto()  # calls go through
    OPEN = auto()  # it is down, and calls are held or go elsewhere
    HALF_OPEN = auto()  # one health check is in flight
    STOPPED = auto()  # for the rest of the run


class Breaker:
    def __init__(self, first_interval: float) -> None:
        self.state = BreakerState.CLOSED
        self.streak = 0  # failures in a row
        self.checks = 0  # that have failed in this outage
        self.opened_at = self.next_check = 0.0
        self.reason: str | None = None  # why it is stopped
        self._first_interval = max(first_interval, SHORTEST_INTERVAL)

    @property
    def is_closed(self) -> bool:
        return self.state is BreakerState.CLOSED

    @property
    def is_down(self) -> bool:
        return self.state in (BreakerState.OPEN, BreakerState.HALF_OPEN)

    def is_check_due(self, now: float) -> bool:
        return self.state is BreakerState.OPEN and now >= self.next_check

    def trip(self, now: float) -> None:
        if self.is_closed:
            self.opened_at, self.checks = now, 0
            self._open(now)

    def begin_check(self) -> None:
        if self.state is BreakerState.OPEN:
            self.state = BreakerState.HALF_OPEN

    def failed(self) -> None:
        self.streak += 1

    def end_check(self, now: float) -> None:
        """Open again, if a health check was in flight and has not closed the breaker."""
        if self.state is BreakerState.HALF_OPEN:
            self.checks += 1
            self._open(now)

    def worked(self) -> None:
        self.streak = 0
        self.reset()

    def reset(self) -> None:
        """Close, whether or not anything has worked."""
        if self.is_down:
            self.state = BreakerState.CLOSED

    def stop(self, reason: str) -> None:
        self.state, self.reason = BreakerState.STOPPED, self.reason or reason

    def _open(self, now: float) -> None:
        interval = self._first_interval * GROWTH ** min(self.checks, 64)
        self.state, self.next_check = BreakerState.OPEN, now + min(interval, LONGEST_INTERVAL)
