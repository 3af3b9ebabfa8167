"""Which hosts served a sweep's cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sqlalchemy import select
from sqlmodel import col

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.hosts import served_unevenly
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.database import Database
from seatau_harness.store.schema import Calls


def unevenly_served(store: Database, episodes: Iterable[StoredEpisode]) -> list[tuple[str, str]]:
    """The label and role, `agent` or `user`, of each contestant whose cells differ in hosts."""
    found = []
    for sweep, own in grouped(episodes, lambda one: one.plan.sweep).items():
        if not _has_several_hosts(store, sweep):
            continue
        plans = {one.plan.identity: one.plan for one in own}
        served = select(col(Calls.owner), col(Calls.role), col(Calls.host)).distinct()
        counts: dict[tuple[str, str], dict[CellId, Counter[str]]] = defaultdict(dict)
        for owner, role, host in store.read(served.filter_by(sweep=sweep, rejected=False)):
            if host and role in ("agent", "user") and (plan := plans.get(owner)):
                counts[plan.agent_label, role].setdefault(plan.cell, Counter())[host] += 1
        found += [key for key, cells in counts.items() if served_unevenly(cells.values())]
    return found


def _has_several_hosts(store: Database, sweep: str) -> bool:
    """For any one model. Most sweeps have not, and this takes a third of the time to find out."""
    served = select(col(Calls.model), col(Calls.host)).distinct().filter_by(sweep=sweep)
    hosts = Counter(model for model, host in store.read(served) if host)
    return max(hosts.values(), default=0) > 1
