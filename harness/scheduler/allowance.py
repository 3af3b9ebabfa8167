"""Keeps own agents within the budget. They spend without asking, so whole episodes are admitted."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from seatau_harness.jobs.call_session import CallSession
from seatau_harness.providers.admission.rate_limiter import Stopped

EPISODE_COSTS = """SELECT agent_label, total(cost)
    FROM episodes e JOIN calls c ON c.owner = e.identity AND +c.sweep = e.sweep
    WHERE e.sweep = ? AND (agent_strategy = 'outside' OR channel = 'duplex')
    GROUP BY episode_id HAVING total(cost) FILTER (WHERE role = 'agent') > 0"""


class Allowance:
    """An episode starts only while the dearest so far would fit, for it and for each live one."""

    def __init__(self, session: CallSession) -> None:
        self._accounts, self._switch = session.accounts, session.switch
        self._live: Counter[str] = Counter()
        self._dearest: dict[str, float] = {}  # by contestant
        self._turn, self._ended = anyio.Lock(), anyio.Event()
        if session.store and self._accounts.budget:
            for label, cost in session.store.query(EPISODE_COSTS, session.name):
                self.learn(label, cost)

    def learn(self, label: str, cost: float) -> None:
        self._dearest[label] = max(self._dearest.get(label, 0.0), cost)

    @asynccontextmanager
    async def episode(self, label: str) -> AsyncIterator[None]:
        """Wait for room. Raises `Stopped` if there will be none."""
        async with self._turn:
            while not (self._switch.reason or self._has_room(label)):
                if self._live.total():
                    await self._ended.wait()
                else:
                    self._switch.stop(self._accounts.over_budget)
            if self._switch.reason:
                raise Stopped(self._switch.reason)
            self._live[label] += 1
        try:
            yield
        finally:
            self._live[label] -= 1
            self._ended.set()
            self._ended = anyio.Event()

    def _has_room(self, label: str) -> bool:
        if not (budget := self._accounts.budget):
            return True
        if label not in self._dearest and self._live[label]:  # the first shows what one costs
            return False
        live = self._live + Counter([label])
        most = sum(self._dearest.get(one, 0.0) * count for one, count in live.items())
        return budget.spent + most <= budget.dollars + 1e-12
