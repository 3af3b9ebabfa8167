"""Which hosts served a sweep's cells."""

import json
from collections import Counter, defaultdict

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.diagnosis.hosts import served_unevenly
from seatau_harness.results.reader import Results
from seatau_harness.store.values import Sweep


def unevenly_served(results: Results, sweep: Sweep) -> list[tuple[str, str]]:
    """Return the label and role, `agent` or `user`, of contestants whose cells differ in hosts."""
    counts: dict[tuple[str, str, UserProfile], dict[CellId, Counter[str]]] = defaultdict(dict)
    for one in results.tallies(sweep):
        for role, hosts in ("agent", one.agent_hosts), ("user", one.user_hosts):
            for host in json.loads(hosts):
                counts[one.agent_label, role, one.user].setdefault(one.cell, Counter())[host] += (
                    one.planned
                )
    uneven = (key[:2] for key, cells in counts.items() if served_unevenly(cells.values()))
    return list(dict.fromkeys(uneven))
