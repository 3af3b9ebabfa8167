"""What has to be said beside a sweep's scores, in sentences for a terminal."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

from seatau_harness.metrics import hosts, warnings
from seatau_harness.results.hosts import unevenly_served
from seatau_harness.results.provenance import provenance
from seatau_harness.results.reader import Results
from seatau_harness.store.values import Sweep


def cautions(results: Results, *sweeps: Sweep) -> Iterator[str]:
    for sweep in sweeps:
        yield from provenance(results, sweep)
    yield from _warning_lines(results, *sweeps)
    for sweep in sweeps:
        for label, role in unevenly_served(results, sweep):
            whose = label if role == "agent" else f"the user of {label}"
            yield f"Warning for {whose}. {hosts.ADVICE}"


def _warning_lines(results: Results, *sweeps: Sweep) -> Iterator[str]:
    played: Counter[str] = Counter()
    warned: dict[str, Counter[str]] = defaultdict(Counter)
    for sweep in sweeps:
        for one in results.tallies(sweep):
            played[one.tool_mix or one.language] += one.planned - one.pending
        columns = "coalesce(e.tool_mix, e.language), f.warnings, f.damage, count(*)"
        is_flagged = "(f.warnings != '[]' OR f.damage IS NOT NULL)"
        rows = results.select(sweep, columns, is_flagged, "GROUP BY 1, 2, 3 ORDER BY min(e.rowid)")
        yield from [damage for _, _, damage, _ in rows if damage][:1]
        for language, codes, _, count in rows:
            for code in json.loads(codes):
                warned[code][language] += count
    for code, counts in warned.items():
        shares = ", ".join(f"{name} {counts[name]:,} of {n:,}" for name, n in (+played).items())
        yield f"Warning {code} (episodes: {shares}). {warnings.ADVICE.get(code, '')}"
