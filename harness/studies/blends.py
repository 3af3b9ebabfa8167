"""Comparing the shards that a merge has joined, and marking the scores that would be a blend.

No model is called, so nothing is played again or tested. The sweep's next run does that, and
removes the mark once nothing stands out.
"""

import shlex
from collections.abc import Iterator

from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.outliers import Observation, find_outlier
from seatau_harness.results import fact_table
from seatau_harness.results.outcomes import evidence_of, read_outcomes
from seatau_harness.store.claims import refuse_running
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep


def mark_blends(store: Store, name: str) -> list[str]:
    """Return why this sweep's scores cannot stand and how to go on, or nothing if they can."""
    with store.transaction():
        refuse_running(store, name)
        sweep = store.sweep(name)
        assert sweep
        if not sweep.compared:
            fact_table.prepare(store)
            outcomes, facts = read_outcomes(store, sweep)
            for label, finding in _findings(store, sweep, outcomes):
                sweep.blended[label] = f"The score of {label} is a blend, because {finding}"
            store.insert([*facts, sweep_row(sweep)])
    if not sweep.blended:
        return []
    where = f"--store {shlex.quote(str(store.path))} --name {shlex.quote(name)}"
    labels = shlex.quote(",".join(sweep.blended))
    return [
        *sweep.blended.values(),
        f"All is merged, but {name!r} is marked, and passes no gate. Run it again with {where} and "
        "without --shard: it plays again what met a bad host or moment, and tests whether a "
        "difference is chance. If the shards had different weights, set their episodes aside "
        f"first, with `seatau-harness redo {where} --contestants {labels}`.",
    ]


def _findings(store: Store, sweep: Sweep, outcomes: list[Observation]) -> Iterator[tuple[str, str]]:
    """Yield each contestant that met an outlier, with the evidence."""
    while found := _first_finding(store, sweep, outcomes):
        met, finding = found
        labels = {one.contestant for one in met}
        yield from ((label, finding) for label in sorted(labels))
        outcomes = [one for one in outcomes if one.contestant not in labels]


def _first_finding(
    store: Store, sweep: Sweep, outcomes: list[Observation]
) -> tuple[list[Observation], str] | None:
    for route, hosts in sweep.left_out.items():
        if met := [one for one in outcomes if one.has_met(route, hosts)]:
            count = counted(len(met), "episode")
            return met, f"{count} met {' or '.join(hosts)}, which a shard found to be a bad host."
    if not (outlier := find_outlier(outcomes)):
        return None
    what = f"the host {outlier.host}" if outlier.host else "a shard, a run or a moment"
    return outlier.group, f"{what} stands out: {evidence_of(store, outlier)}"
