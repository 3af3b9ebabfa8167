"""The budget counts calls in flight: each reserves the most that it can cost."""

from collections import deque

import anyio

from seatau_harness.providers.spending.meter import CostReservation, Meter

UNKNOWN_COST = 1e-9  # more than nothing, so that it does not fit in a budget that is used up
# The part of what is left that the replies in flight are offered together. More would cut fewer of
# them, but a reply that is lost to a timeout or a kill counts at its worst case.
OFFERED = 0.1


class Budget:
    def __init__(self, dollars: float, spent: float, concurrency: int) -> None:
        self.dollars, self.spent, self.reserved = dollars, spent, 0.0
        self._concurrency, self._in_flight = concurrency, 0
        self._waiting: deque[anyio.Event] = deque()

    async def reserve(
        self, meter: Meter, size: int, most: float | None = None
    ) -> CostReservation | None:
        """Set a call's worst case aside, or return None if it would not fit even alone.

        `most` is that worst case in dollars, for a request that can state its own.
        """
        while True:
            share = (self.dollars - self.spent) * OFFERED / self._concurrency
            wanted = meter.reservation(size, share) if most is None else CostReservation(most)
            # A route's first call goes alone: only a bill shows what it really charges.
            is_known = meter.has_been_billed or (meter.replies and wanted.dollars is not None)
            cost = UNKNOWN_COST if wanted.dollars is None else wanted.dollars
            is_known = is_known and not meter.is_testing_limit
            fits = cost <= self._room + 1e-12 and (is_known or not meter.in_flight)
            if fits or not self._in_flight:
                break
            self._waiting.append(turn := anyio.Event())
            try:
                await turn.wait()
            except BaseException:  # a cancelled call passes its turn on
                turn.set()
                self._wake_one()
                raise
        granted = wanted if fits else meter.within(size, self._room) if most is None else None
        if granted:
            granted = granted if most is not None else meter.with_test_of_limit(granted)
            self.reserved += granted.dollars or 0.0
            self._in_flight += 1
            meter.in_flight += 1
        self._wake_one()
        return granted

    def settle(self, meter: Meter, reservation: CostReservation, cost: float) -> None:
        self.spent += cost
        self._in_flight -= 1
        self.reserved = self.reserved - (reservation.dollars or 0.0) if self._in_flight else 0.0
        meter.in_flight -= 1
        self._wake_one()

    @property
    def _room(self) -> float:
        return self.dollars - self.spent - self.reserved

    def _wake_one(self) -> None:
        """Each waiter that goes on wakes the next, so thousands are never woken for one place."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).is_set():
                turn.set()
                return
