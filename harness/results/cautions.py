"""What has to be said beside a sweep's scores, in sentences for a terminal."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from seatau_harness.common.wording import counted
from seatau_harness.metrics.diagnosis import hosts, warnings
from seatau_harness.metrics.diagnosis.user_checks import about_off_language
from seatau_harness.results.hosts import unevenly_served
from seatau_harness.results.provenance import provenance
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import off_language_cells
from seatau_harness.results.tallies import Tally
from seatau_harness.store.values import Sweep


def cautions(results: Results, *sweeps: Sweep) -> Iterator[str]:
    for sweep in sweeps:
        yield from provenance(results, sweep)
        yield from _user_faults(results, sweep)
    yield from _warning_lines([one for sweep in sweeps for one in results.tallies(sweep)])
    for sweep in sweeps:
        if cells := off_language_cells(results.tallies(sweep)):
            yield about_off_language(cells)
        for label, role in unevenly_served(results, sweep):
            whose = label if role == "agent" else f"the user of {label}"
            yield f"Warning for {whose}. {hosts.ADVICE}"


def _user_faults(results: Results, sweep: Sweep) -> Iterator[str]:
    checks = "json_group_array(f.failure_tool) FILTER (WHERE f.failure_mode = 'user_fault')"
    ((listed,),) = results.select(sweep, checks)
    if found := Counter(json.loads(listed)):
        counts = ", ".join(f"{check} {count:,}" for check, count in found.most_common())
        yield (
            f"The simulated user caused {counted(found.total(), 'failure')} ({counts}). No reward "
            "is changed. See them with `show --modes user_fault`."
        )


def _warning_lines(tallies: Sequence[Tally]) -> Iterator[str]:
    played: Counter[str] = Counter()
    warned: dict[str, Counter[str]] = defaultdict(Counter)
    yield from [one.damage for one in tallies if one.damage][:1]
    for one in tallies:
        language = one.tool_mix or one.language
        played[language] += one.planned - one.pending
        for code in json.loads(one.warnings):
            warned[code][language] += one.planned
    for code, counts in warned.items():
        shares = ", ".join(f"{name} {counts[name]:,} of {n:,}" for name, n in (+played).items())
        yield f"Warning {code} (episodes: {shares}). {warnings.ADVICE.get(code, '')}"
