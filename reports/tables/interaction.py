"""How each agent takes turns on duplex calls, beside its score."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.speech.interaction import COUNTS, FEWEST_EVENTS, METRICS, Interaction
from seatau_harness.reports.names import PASS
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import score
from seatau_harness.reports.scores.runs import Run, total
from seatau_harness.reports.tables.performance import DOMAIN, SCENARIO, language_column, where
from seatau_harness.reports.tables.table import (
    EPISODES,
    FLAG,
    MODEL,
    Column,
    Flagged,
    ReportTable,
    Row,
    percent,
    seconds,
)

ALL = "all"
_HEADINGS = (
    *("Responds in", "Yields in", "Responds", "Yields", "Cuts in"),
    *("Ignores murmurs", "Ignores coughs", "Ignores asides"),
)
_NOTE = (
    "tau2-bench's interaction metrics, version 1.0, in seconds and percent. Responds is of the "
    "user's turns, and Yields of its interruptions. Cuts in counts the agent's interruptions for "
    f"each 100 turns. The domain {ALL} is the plain mean of the domains. {FLAG} marks a figure "
    f"that rests on fewer than {FEWEST_EVENTS} events."
)


def interaction_table(groups: Sequence[ComparisonGroup]) -> ReportTable:
    """Return a row for each cell that was played as calls, and one for all its domains."""
    columns = [
        *(MODEL, SCENARIO, DOMAIN, language_column(groups[0])),
        Column(PASS, "pass^1", percent),
        *(
            Column(name, heading, seconds if "latency" in name else percent)
            for name, heading in zip(METRICS, _HEADINGS, strict=True)
        ),
        *map(Column, (*COUNTS, "ticks", "late_ticks")),
        EPISODES,
    ]
    rows = [row for group in groups for row in _rows(group.runs)]
    return ReportTable("interaction", "Taking turns", _NOTE, columns, rows)


def _rows(runs: Sequence[Run]) -> Iterator[Row]:
    calls = (run for run in runs if run.seen.interaction.n_simulations)
    for some in grouped(
        calls, lambda run: (run.contestant, run.cell._replace(domain=ALL))
    ).values():
        yield from (where(run) | _figures([run]) for run in some)
        if len(some) > 1:
            yield where(some[0]) | {"domain": ALL, "episodes": total(some)} | _figures(some)


def _figures(runs: Sequence[Run]) -> Row:
    domains = [run.seen.interaction for run in runs]
    whole, passed = Interaction.sum(domains), score(runs)
    row: Row = {PASS: passed.value if passed else None} | whole._asdict()
    for name, count in METRICS.items():
        if values := [value for one in domains if (value := one.metrics[name]) is not None]:
            row[name] = (Flagged if row[count] < FEWEST_EVENTS else float)(fmean(values))
    return row
