"""Writing episodes' facts while a command plays, scores or reviews them."""

from contextlib import suppress

import anyio

from seatau_harness.results import fact_table
from seatau_harness.store.connection import StoreError
from seatau_harness.store.store import Store
from seatau_harness.store.writer import Writer

PAUSE_SECONDS = 0.5
EPISODES_A_TURN = 50  # so that the event loop is never held for long
_NEWLY_SCORED = """SELECT s.rowid, s.episode_id, f.stamp IS e.stamp AND f.rules IS ?
    FROM scores s CROSS JOIN episodes e USING (episode_id) LEFT JOIN facts f USING (episode_id)
    WHERE s.rowid > ? ORDER BY s.rowid LIMIT ?"""


class FactKeeper:
    """Follows the scores that a writer commits. The next `Results` makes up for any miss."""

    def __init__(self, store: Store, writer: Writer) -> None:
        self._store, self._writer = store, writer
        fact_table.prepare(store)
        ((self._last,),) = store.query("SELECT coalesce(max(rowid), 0) FROM scores")

    async def follow(self) -> None:
        while True:
            await anyio.sleep(0 if self._keep_up() else PAUSE_SECONDS)

    async def finish(self) -> None:
        with anyio.move_on_after(PAUSE_SECONDS):
            await self._writer.flushed()
        while self._keep_up():
            await anyio.sleep(0)

    def _keep_up(self) -> bool:
        """Write the facts of some newly scored episodes. Returns whether there may be more."""
        if self._writer.is_behind:
            return False
        with suppress(StoreError), self._store.impatient():  # the writer reports what is wrong
            rules = fact_table.rules_version()
            if rows := self._store.query(_NEWLY_SCORED, rules, self._last, EPISODES_A_TURN):
                # A search for outliers may have worked some out already.
                if stale := [key for _, key, is_fresh in rows if not is_fresh]:
                    self._writer.write(fact_table.fact_rows(self._store, stale))
                self._last = rows[-1][0]
            return len(rows) == EPISODES_A_TURN
        return False
