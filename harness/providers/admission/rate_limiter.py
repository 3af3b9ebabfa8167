"""A limiter lets calls through, oldest episode first. Each model has one, and so has each key.

Its window of calls in flight starts at the ceiling. The first refusal in a while halves it. From
then on each refusal takes two off and each reply adds a half, so it settles where about one call in
five is refused, and recovers when fewer are.

It uses asyncio because a paced call needs a future and often a task. They take 11 microseconds, and
anyio's take 48, which is a twelfth of all that a call costs.
"""

import asyncio
import heapq
import itertools
import math
import time
from dataclasses import dataclass

from aiolimiter import AsyncLimiter

from seatau_harness.settings.calls import Limits

LONGEST_PAUSE = 60.0
FIRST_PAUSE = 0.05
QUIET_SECONDS = 10.0  # a refusal after this long without one halves the window again
RATE_MARGIN = 0.99  # requests do not arrive as evenly as they leave
FIRST, ALONE = -1, -2  # priorities: before every episode's call, and with no other call open


class Stopped(Exception):
    """No call may start, for the sweep or for one endpoint. A later run takes the work up."""


@dataclass(slots=True)
class Traffic:
    calls: int = 0
    in_flight: int = 0
    refusals: int = 0
    retries: int = 0
    latency: float | None = None  # a moving average


class RateLimiter:
    def __init__(self, name: str, limits: Limits, ceiling: int) -> None:
        self.name = name
        self.limits = limits
        self.traffic = Traffic()
        self.stopped: str | None = None
        self.ceiling = self.window = float(limits.max_in_flight or ceiling)
        self.paused_until = 0.0
        self._last_refusal = -math.inf
        self._next_pause = FIRST_PAUSE
        self._requests = _paced(limits.rpm * RATE_MARGIN / 60) if limits.rpm else None
        self._tokens = AsyncLimiter(limits.tpm / 60, 1) if limits.tpm else None
        self._tokens_owed = 0.0
        self._is_taken = False  # by a call that is to be alone
        self._waiting: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()
        self._room = asyncio.Event()
        self._dispatcher: asyncio.Task[None] | None = None

    async def enter(self, tokens: int, priority: int) -> None:
        if self.stopped:
            raise Stopped(self.stopped)
        is_paced = self._waiting or self._requests or self._tokens or priority == ALONE
        if not is_paced and self._is_open():
            self.traffic.in_flight += 1
            return
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (priority, next(self._arrivals), tokens, turn))
        if self._dispatcher is None or self._dispatcher.done():
            self._dispatcher = asyncio.create_task(self._dispatch())
        try:
            await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self.leave()
            raise

    def leave(self, extra_tokens: int = 0) -> None:
        """`extra_tokens` is how many more the call used than it entered with."""
        self.traffic.in_flight -= 1
        self._is_taken = False
        if self._tokens:
            self._tokens_owed = max(self._tokens_owed + extra_tokens, -self._tokens.max_rate)
        self._room.set()

    def answered(self, seconds: float) -> None:
        traffic = self.traffic
        traffic.calls += 1
        traffic.latency = (
            seconds if traffic.latency is None else 0.95 * traffic.latency + 0.05 * seconds
        )
        if self.window != self.ceiling:
            self.window = min(self.ceiling, self.window + 0.5)
        self._next_pause = FIRST_PAUSE

    def refused(self, wait: float | None) -> None:
        now = time.monotonic()
        self.traffic.refusals += 1
        if now - self._last_refusal > QUIET_SECONDS:
            self.window = min(self.window, self.traffic.in_flight + 1) / 2
        else:
            self.window -= 2
        self.window = max(1.0, self.window)
        self._last_refusal = now
        if now >= self.paused_until:  # the refusals of calls that left together count once
            self.paused_until = now + self._next_pause
            self._next_pause = min(2 * self._next_pause, LONGEST_PAUSE)
        if wait:
            self.paused_until = max(self.paused_until, now + min(wait, LONGEST_PAUSE))

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        while self._waiting:
            turn = self._waiting.pop()[-1]
            if not turn.done():
                turn.set_exception(Stopped(self.stopped))
        if self._dispatcher:
            self._dispatcher.cancel()

    def _has_room(self) -> bool:
        if self._is_taken or (self._waiting and self._waiting[0][0] == ALONE):
            return not self.traffic.in_flight
        return self.traffic.in_flight + 1 <= self.window

    def _is_open(self) -> bool:
        return self._has_room() and time.monotonic() >= self.paused_until

    async def _dispatch(self) -> None:
        while self._waiting:
            # Tokens are paid for after a call leaves, a second's worth at a time. A bucket that
            # held a whole minute's would let twice the limit through in the first minute.
            while self._tokens and self._tokens_owed > 0:
                instalment = min(self._tokens_owed, self._tokens.max_rate)
                self._tokens_owed -= instalment
                await self._tokens.acquire(instalment)
            await self._opened()
            if self._requests:
                await self._requests.acquire()
            if self._is_open():
                priority, _, tokens, turn = heapq.heappop(self._waiting)
                if not turn.done():
                    self._is_taken = priority == ALONE
                    self._tokens_owed += tokens if self._tokens else 0
                    self.traffic.in_flight += 1
                    turn.set_result(None)

    async def _opened(self) -> None:
        """Wait out a pause or, if the window is full, wait for a call in flight to end."""
        while not self._is_open():
            if self._has_room():
                await asyncio.sleep(self.paused_until - time.monotonic())
            else:
                self._room.clear()
                await self._room.wait()


class ModelLimiter(RateLimiter):
    """A call passes its model's limiter and then its key's: one that waits holds up no other."""

    def __init__(self, name: str, limits: Limits, key: RateLimiter) -> None:
        super().__init__(name, limits, int(key.ceiling))
        self.key = key

    async def enter(self, tokens: int, priority: int) -> None:
        while True:
            await super().enter(tokens, priority)
            try:
                await self.key.enter(tokens, priority)
            except BaseException:
                super().leave(-tokens)
                raise
            if time.monotonic() >= self.paused_until:
                return
            self.leave(-tokens)  # the model was told to wait while this call queued for the key

    def leave(self, extra_tokens: int = 0) -> None:
        super().leave(extra_tokens)
        self.key.leave(extra_tokens)

    def answered(self, seconds: float) -> None:
        super().answered(seconds)
        self.key.answered(seconds)


def _paced(per_second: float) -> AsyncLimiter:
    """Evenly spaced, with just enough slack to make up for timers that fire late."""
    burst = 1 + per_second * 0.05
    return AsyncLimiter(burst, burst / per_second)
