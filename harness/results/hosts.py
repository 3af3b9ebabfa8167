"""Which hosts served a sweep's cells."""

import json
from collections import Counter, defaultdict

from seatau_harness.common.cell_id import CellId
from seatau_harness.metrics.hosts import served_unevenly
from seatau_harness.results.reader import Results
from seatau_harness.store.values import Sweep

_KEYS = "e.agent_label, f.agent_hosts, f.user_hosts, e.scenario, e.domain, e.language, e.tool_mix"


def unevenly_served(results: Results, sweep: Sweep) -> list[tuple[str, str]]:
    """Return the label and role, `agent` or `user`, of contestants whose cells differ in hosts."""
    has_hosts = "(f.agent_hosts != '[]' OR f.user_hosts != '[]')"
    rows = results.select(sweep, f"count(*), {_KEYS}", has_hosts, f"GROUP BY {_KEYS}")
    counts: dict[tuple[str, str], dict[CellId, Counter[str]]] = defaultdict(dict)
    for episodes, label, agent_hosts, user_hosts, *cell in rows:
        for role, hosts in ("agent", agent_hosts), ("user", user_hosts):
            for host in json.loads(hosts):
                counts[label, role].setdefault(CellId(*cell), Counter())[host] += episodes
    return [key for key, cells in counts.items() if served_unevenly(cells.values())]
