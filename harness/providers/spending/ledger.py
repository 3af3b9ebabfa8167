"""Reservations on disk, so that the next run counts the calls that a killed one had open.

The store holds one figure: the most that the sweep can have been billed in all. A call leaves only
once the stored figure covers it. The figure is written a little ahead of need, so that calls seldom
wait for a commit.
"""

from collections import deque

from seatau_harness.store.rows import reservation_row
from seatau_harness.store.writer import Writer

LEAD = 0.02  # of the budget


class Ledger:
    def __init__(self, writer: Writer, sweep: str, budget: float) -> None:
        self._writer, self._sweep, self._budget = writer, sweep, budget
        # The figure on disk and those on their way, each after the writer's count of rows.
        self._figures = deque([(0, 0.0)])

    def follow(self, spent: float, reserved: float) -> None:
        """Write a new figure if the last is nearly used up, or is far more than is needed."""
        needed, lead = spent + reserved, LEAD * self._budget + reserved / 4
        least, most = (max(needed, min(needed + n * lead, self._budget)) for n in (0.5, 1))
        if not least <= self._figures[-1][1] <= most + lead:
            self.write(most)

    def write(self, dollars: float) -> None:
        self._writer.write([reservation_row(self._sweep, dollars)])
        self._figures.append((self._writer.given, dollars))

    async def cover(self, spent: float, reserved: float) -> None:
        """Wait until the disk shows that this much may be billed."""
        self.follow(spent, reserved)
        figures = self._figures
        while len(figures) > 1 and figures[1][0] <= self._writer.committed:
            figures.popleft()
        if any(dollars < spent + reserved for _, dollars in figures):
            await self._writer.flushed()
