"""A sweep's money: what has been spent, what failed calls may have cost, and what is left.

A journal stores each reply with its cost. An attempt that was billed but gave no reply is stored
here, under the owner `failed`. If its cost is unknown, the most that it can be is stored as
`reserved`, and the budget counts that in this run and in every later one.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from operator import sub

import anyio

from seatau_harness.common.wording import counted, dollars
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.budget import Budget
from seatau_harness.providers.spending.ledger import Ledger
from seatau_harness.providers.spending.meter import SHORTEST_LIMIT, CostReservation, Meter
from seatau_harness.providers.spending.reply_limit import LimitFailure
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.reservations import settling_rows, unaccounted
from seatau_harness.store.rows import call_row
from seatau_harness.store.schema import Call
from seatau_harness.store.store import Store
from seatau_harness.store.values import FAILED, NO_USAGE, Spent, Usage
from seatau_harness.store.writer import Writer

CALLS_RECALLED = 2000
LAST_COMMIT_SECONDS = 1.0
CUT = "cut"  # the fault of a reply that met the budget's limit
NOTHING = CostReservation(0.0)
MOST_UNBOUNDED = 3  # billed failures of a model whose calls could cost anything


class Accounts:
    def __init__(
        self,
        settings: CallSettings,
        sweep: str,
        store: Store | None,
        writer: Writer | None,
        notify: Callable[[str], None],
    ) -> None:
        self.spent = Spent.sum(store.spending(sweep).values()) if store else Spent()
        self.unpriced: str | None = None  # why the budget cannot be kept, if it cannot
        self._sweep, self._store, self._writer, self._notify = sweep, store, writer, notify
        self._recalled: dict[str, list[tuple[str | None, Usage]]] = defaultdict(list)
        self._unbounded: Counter[str] = Counter()
        self._has_cut = False
        if lost := self._store_unaccounted():
            notify(f"The last run was killed. Calls that it had open may add {dollars(lost)}.")
        self.budget: Budget | None = None
        self._ledger: Ledger | None = None
        self._whole_budget = settings.budget
        if (allowed := settings.own_budget) is not None:
            before = self.spent.cost + self.spent.reserved
            self.budget = Budget(allowed, before, settings.max_concurrency)
            if store and writer:
                self._ledger = Ledger(writer, sweep, allowed)
                self._recall(store)

    async def close(self) -> None:
        """Release what is reserved on disk. What a lost worker never stored stays counted."""
        if self.budget and self._ledger and self._writer:
            self._ledger.write(self.budget.spent + self.budget.reserved)
            with anyio.move_on_after(LAST_COMMIT_SECONDS, shield=True):  # or the next run does it
                await self._writer.flushed()
                if not self._writer.error:
                    self._store_unaccounted()

    def meter(self, route: Route) -> Meter:
        meter = Meter(route)
        for fault, usage in self._recalled[route.model]:
            meter.learn(usage)
            if fault == CUT:
                meter.recall_cut(usage.completion_tokens or 0)
        return meter

    async def reserve(
        self, meter: Meter, size: int, most: float | None = None
    ) -> CostReservation | None:
        """Return a call's worst case once it is set aside on disk, or None if it does not fit."""
        if not (budget := self.budget):
            return NOTHING
        reservation = await budget.reserve(meter, size, most)
        if reservation and self._ledger:
            try:
                await self._ledger.cover(budget.spent, budget.reserved)
            except BaseException:
                budget.settle(meter, reservation, 0.0)
                raise
        return reservation

    def settle(
        self,
        meter: Meter,
        size: int,
        reservation: CostReservation,
        usage: Usage | None,
        failure: Failure | None,
        was_sent: bool,
    ) -> None:
        """With neither usage nor a failure, the attempt was abandoned."""
        cost = 0.0
        if usage:
            was_known = meter.ignores_limits
            meter.observe(size, usage, reservation.limit)
            if self.budget and meter.ignores_limits and not was_known:
                self._notify(
                    f"{meter.route.model} does not keep to max_tokens, so the budget reserves the "
                    "longest reply that it could write. Fewer calls may then run at once."
                )
            cost = self._answered(meter.route, usage, reservation.dollars)
        elif (failure.is_billed or failure.usage) if failure else was_sent:
            most = reservation.dollars if self.budget else meter.reservation(size, 0).dollars
            cost = self._failed(meter, most, failure)
        if isinstance(failure, LimitFailure) and reservation.limit:
            meter.limit_failed(size, reservation.limit, failure.cause)
        if self.budget:
            self.budget.settle(meter, reservation, cost)
            if self._ledger:
                self._ledger.follow(self.budget.spent, self.budget.reserved)

    def charge(self, meter: Meter, usage: Usage) -> None:
        """Count usage for which nothing was reserved, such as an outside agent's."""
        meter.learn(usage)
        most = meter.reservation(1, 0).dollars if self.budget and usage.cost is None else None
        cost = self._answered(meter.route, usage, most)
        if self.budget:
            self.budget.spent += cost

    def discard(self, route: Route, usage: Usage) -> None:
        """Store the cost of a reply that was settled, but that no journal will keep."""
        self.spent = Spent._make(map(sub, self.spent, Spent().with_reply(usage)))
        if usage.cost:
            self._store_failed(route, "provider", usage, None)

    @property
    def over_budget(self) -> str:
        assert self.budget
        unsure = self.budget.spent - self.spent.cost
        more = f", calls of unknown cost may add ${unsure:,.4f}" if unsure >= 5e-5 else ""
        is_whole = self._whole_budget == self.budget.dollars
        part = "" if is_whole else f" (this shard's part of ${self._whole_budget:,.6g})"
        return (
            f"The budget of ${self.budget.dollars:,.6g}{part} is reached: "
            f"${self.spent.cost:,.4f} is spent{more}, and the next call might pass it. "
            "Raise --budget to go on."
        )

    def _recall(self, store: Store) -> None:
        """Read what the sweep's latest calls cost."""
        latest = f"""SELECT model, fault, {", ".join(Usage._fields)} FROM calls
            WHERE sweep = ? ORDER BY id DESC LIMIT {CALLS_RECALLED}"""
        for model, fault, *usage in store.query(latest, self._sweep):
            if any(value is not None for value in usage):
                self._recalled[model].append((fault, Usage(*usage)))
        covered = "SELECT count(*) FROM calls WHERE sweep = ? AND owner = ? AND fault = ?"
        ((reserved,),) = store.query(covered, self._sweep, FAILED, NO_USAGE)
        if (left_out := self.spent.unpriced_calls - reserved) > 0:
            self._notify(f"The budget leaves out {counted(left_out, 'call')} of unknown cost.")

    def _store_unaccounted(self) -> float:
        """Turn what is still reserved on disk into an abandoned call, and return its dollars."""
        if not (self._store and self._writer):
            return 0.0
        if (lost := unaccounted(self._store, self._sweep)) is None:
            return 0.0
        if lost:
            self.spent = self.spent.plus(Spent(failed_calls=1, reserved=lost))
        self._writer.write(settling_rows(self._store, self._sweep, lost))
        return lost

    def _answered(self, route: Route, usage: Usage, most: float | None) -> float:
        self.spent = self.spent.with_reply(usage)
        if usage.cost is not None:
            return usage.cost
        if not self.budget:
            return 0.0
        if most is None:
            self._refuse(route, "its server reports no cost")
            return 0.0
        self._store_failed(route, NO_USAGE, Usage(), most)
        return most

    def _failed(self, meter: Meter, most: float | None, failure: Failure | None) -> float:
        route, usage = meter.route, (failure and failure.usage) or Usage()
        is_cut = isinstance(failure, LimitFailure) and failure.cause == "too_low"
        fault = CUT if is_cut else "provider" if failure else "abandoned"
        is_test = (usage.completion_tokens or 0) <= SHORTEST_LIMIT
        if is_cut and most is not None and not (self._has_cut or is_test):
            self._has_cut = True
            self._notify(
                f"A reply of {route.model} was longer than the budget had reserved for. It is paid "
                "for but not used, and is asked for again with more room."
            )
        if usage.cost is not None:
            meter.learn(usage)
            if usage.cost:
                self._store_failed(route, fault, usage, None)
            return usage.cost
        if failure and not failure.is_billed and not usage.completion_tokens:
            return 0.0
        if most:
            self._store_failed(route, fault, usage, most)
        elif most is None and is_cut:
            self._refuse(route, "its server reports no cost")
        elif most is None and failure and self.budget:
            self._unbounded[route.name] += 1
            if self._unbounded[route.name] >= MOST_UNBOUNDED:
                self._refuse(route, f"its calls are billed, yet fail ({failure.message})")
        return most or 0.0

    def _store_failed(self, route: Route, fault: str, usage: Usage, reserved: float | None) -> None:
        failed = int(fault != NO_USAGE)
        added = Spent(cost=usage.cost or 0.0, failed_calls=failed, reserved=reserved or 0.0)
        self.spent = self.spent.plus(added)
        call = Call(
            sweep=self._sweep, owner=FAILED, role=route.role, model=route.model, host=route.host,
            rejected=True, fault=fault, finished_at=time.time(), reserved=reserved,
            **usage._asdict(),
        )  # fmt: skip
        if self._writer:
            self._writer.write([call_row(call)])

    def _refuse(self, route: Route, reason: str) -> None:
        self.unpriced = self.unpriced or (
            f"--budget cannot be kept: {route.model} has no known price, and {reason}. "
            f"""Give one: --prices '{{"{route.model}": {{"input": 0.5, "output": 2}}}}' """
            "(dollars a million tokens)."
        )
