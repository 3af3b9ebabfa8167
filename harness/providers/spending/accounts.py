"""A sweep's money: what has been spent, what failed calls may have cost, and what is left.

A journal stores each reply with its cost. An attempt that was billed but gave no reply is stored
here, under the owner `failed`. If its cost is unknown, the most that it can be is stored as
`reserved`, and the budget counts that in this run and in every later one.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from operator import sub

from sqlalchemy import select

from seatau_harness.common.wording import counted
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.budget import Budget, Meter
from seatau_harness.store.rows import Row, call_row
from seatau_harness.store.schema import Call, Calls, col
from seatau_harness.store.store import Store
from seatau_harness.store.values import FAILED, NO_USAGE, Spent, Usage

CALLS_RECALLED = 2000
MOST_UNBOUNDED = 3  # billed failures of a model whose calls could cost anything


class Accounts:
    def __init__(
        self,
        budget: float | None,
        spent: Mapping[str, Spent],
        write: Callable[[Sequence[Row]], None],
        notify: Callable[[str], None],
    ) -> None:
        self.spent = before = Spent.sum(spent.values())
        self.budget = None if budget is None else Budget(budget, before.cost + before.reserved)
        self.unpriced: str | None = None  # why the budget cannot be kept, if it cannot
        self._write, self._notify, self._sweep = write, notify, ""
        self._recalled: dict[str, list[Usage]] = defaultdict(list)
        self._unbounded: Counter[str] = Counter()

    def open(self, store: Store, sweep: str) -> None:
        """Charge this sweep from now on, and recall what its latest calls cost."""
        self._sweep = sweep
        if not self.budget:
            return
        columns = (getattr(Calls, name) for name in ("model", *Usage._fields))
        latest = select(*columns).filter_by(sweep=sweep).order_by(col(Calls.id).desc())
        for model, *usage in store.read(latest.limit(CALLS_RECALLED)):
            self._recalled[model].append(Usage(*usage))
        reserved = select(col(Calls.id)).filter_by(sweep=sweep, owner=FAILED, fault=NO_USAGE)
        if (left_out := self.spent.unpriced_calls - len(store.read(reserved))) > 0:
            self._notify(f"The budget leaves out {counted(left_out, 'call')} of unknown cost.")

    def meter(self, route: Route) -> Meter:
        meter = Meter(route)
        for usage in self._recalled[route.model]:
            meter.learn(usage)
        return meter

    async def reserve(self, meter: Meter, size: int) -> float | None:
        """The dollars set aside for a call, or None if the budget is reached."""
        return await self.budget.reserve(meter, size) if self.budget else 0.0

    def settle(
        self,
        meter: Meter,
        size: int,
        reserved: float,
        usage: Usage | None,
        failure: Failure | None,
        was_sent: bool,
    ) -> None:
        """With neither usage nor a failure, the attempt was abandoned."""
        cost = 0.0
        if usage:
            meter.observe(size, usage)
            cost = self._answered(meter, size, usage)
        elif (failure.is_billed or failure.usage) if failure else was_sent:
            cost = self._failed(meter, size, failure)
        if self.budget:
            self.budget.settle(meter, reserved, cost)

    def discard(self, route: Route, usage: Usage) -> None:
        """Store the cost of a reply that was settled, but that no journal will keep."""
        self.spent = Spent._make(map(sub, self.spent, Spent.of(usage)))
        if usage.cost:
            self._store(route, "provider", usage, None)

    @property
    def over_budget(self) -> str:
        assert self.budget
        unsure = self.budget.spent - self.spent.cost
        more = f", calls of unknown cost may add ${unsure:,.4f}" if unsure >= 5e-5 else ""
        return (
            f"The budget of ${self.budget.dollars:,.6g} is reached: ${self.spent.cost:,.4f} is "
            f"spent{more}, and the next call might pass it. Raise --budget to go on."
        )

    def _answered(self, meter: Meter, size: int, usage: Usage) -> float:
        self.spent = self.spent.plus(Spent.of(usage))
        if usage.cost is not None:
            return usage.cost
        if not self.budget:
            return 0.0
        if (most := meter.most_cost(size)) is None:
            self._refuse(meter.route, "its server reports no cost")
            return 0.0
        self._store(meter.route, NO_USAGE, Usage(), most)
        return most

    def _failed(self, meter: Meter, size: int, failure: Failure | None) -> float:
        usage = (failure and failure.usage) or Usage()
        fault = "provider" if failure else "abandoned"
        if usage.cost is not None:
            meter.learn(usage)
            if usage.cost:
                self._store(meter.route, fault, usage, None)
            return usage.cost
        if failure and not failure.is_billed and not usage.completion_tokens:
            return 0.0
        if most := meter.most_cost(size):
            self._store(meter.route, fault, usage, most)
        elif most is None and failure and self.budget:
            self._unbounded[meter.route.name] += 1
            if self._unbounded[meter.route.name] >= MOST_UNBOUNDED:
                self._refuse(meter.route, f"its calls are billed, yet fail ({failure.message})")
        return most or 0.0

    def _store(self, route: Route, fault: str, usage: Usage, reserved: float | None) -> None:
        failed = int(fault != NO_USAGE)
        added = Spent(cost=usage.cost or 0.0, failed_calls=failed, reserved=reserved or 0.0)
        self.spent = self.spent.plus(added)
        call = Call(
            sweep=self._sweep, owner=FAILED, role=route.role, model=route.model, host=route.host,
            rejected=True, fault=fault, finished_at=time.time(), reserved=reserved,
            **usage._asdict(),
        )  # fmt: skip
        self._write([call_row(call)])

    def _refuse(self, route: Route, reason: str) -> None:
        self.unpriced = self.unpriced or (
            f"--budget cannot be kept: {route.model} has no known price, and {reason}. "
            f"""Give one: --prices '{{"{route.model}": {{"input": 0.5, "output": 2}}}}' """
            "(dollars a million tokens)."
        )
