"""What a killed run had reserved on disk, and the call that stands for it from then on."""

from datetime import datetime

from seatau_harness.store.rows import Row, call_row, reservation_row
from seatau_harness.store.schema import Call
from seatau_harness.store.store import Store
from seatau_harness.store.values import FAILED, UNKNOWN, Spent

TICK = 1e-5  # seconds


def unaccounted(store: Store, sweep: str) -> float | None:
    """Return the dollars that a sweep may have been billed, and that no stored call shows.

    None if nothing is reserved.
    """
    stored = store.query("SELECT dollars FROM reservations WHERE sweep = ?", sweep)
    if not stored or not stored[0][0]:
        return None
    spent = Spent.sum(store.spending(sweep).values())
    return float(max(0.0, round(stored[0][0] - spent.cost - spent.reserved, 9)))


def abandoned_call(store: Store, sweep: str, dollars: float) -> Call:
    """Return the call that stands for these dollars.

    Its time comes from the store alone, so a merge and a resume make the same call, counted once.
    """
    ((latest,),) = store.query("SELECT max(finished_at) FROM calls WHERE sweep = ?", sweep)
    if latest is None and (stored := store.sweep(sweep)):
        began = datetime.fromisoformat(stored.created_at).timestamp()
        latest = stored.runs[-1][0] if stored.runs else began
    return Call(
        sweep=sweep, owner=FAILED, role="agent", model=UNKNOWN, rejected=True, fault="abandoned",
        finished_at=(latest or 0.0) + TICK, reserved=dollars,
    )  # fmt: skip


def settling_rows(store: Store, sweep: str, dollars: float) -> list[Row]:
    """Return the rows that turn a sweep's reservation into an abandoned call of these dollars."""
    calls = [call_row(abandoned_call(store, sweep, dollars))] if dollars else []
    return [reservation_row(sweep, 0.0), *calls]
