"""The paper's own tables: for a scenario and a metric, contestants against languages."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.reports.folder import slug
from seatau_harness.reports.names import METRICS, domain_title, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import score, value
from seatau_harness.reports.scores.runs import Run, cell_order, total, variant_order
from seatau_harness.reports.tables.table import FLAG, MODEL, Column, Flagged, Grid, Row, percent

MEAN = "mean"


def grids(group: ComparisonGroup) -> Iterator[Grid]:
    """English stands beside each scenario, and has a grid of its own only if there is no other."""
    english = [run for run in group.runs if run.cell.is_baseline]
    others = sorted(set(group.runs) - set(english), key=lambda run: cell_order(run.cell))
    runs_by = grouped(others or english, lambda run: "" if run.cell.tool_mix else run.cell.scenario)
    for scenario, own in runs_by.items():
        domains = {run.cell.domain for run in own}
        chosen = {*own, *(run for run in english if run.cell.domain in domains)}
        runs = [run for run in group.runs if run in chosen]
        for metric in METRICS:
            if any(value(run, metric) is not None for run in own):
                yield _grid(group, scenario, metric, runs)


def _grid(group: ComparisonGroup, scenario: str, metric: str, runs: Sequence[Run]) -> Grid:
    variants = sorted({run.cell.variant for run in runs}, key=variant_order)
    by_domain = dict(sorted(grouped(runs, lambda run: run.cell.domain).items()))
    blocks = [(domain, some, 1) for domain, some in by_domain.items()]
    if len(blocks) > 1:
        blocks.append((MEAN, list(runs), len(by_domain)))
    rows = [
        {"domain": domain, "model": contestant, "episodes": total(own)} | _scores(own, metric, size)
        for domain, some, size in blocks
        for contestant, own in grouped(some, lambda run: run.contestant).items()
    ]
    columns = [
        *(Column("domain", "Domain", domain_title), MODEL),
        *(Column(one, _heading(group, one), percent) for one in variants),
    ]
    title = scenario_title(scenario) if scenario else "tool mixes"
    note = "In percent." + (" The mean is over the domains." if len(by_domain) > 1 else "")
    if not total(runs).is_sound:
        note += f" {FLAG} marks a score with a caveat."
    name = f"grid_{slug(scenario) or 'mixes'}_{metric}"
    return Grid(name, f"{METRICS[metric]} in {title}", note, columns, rows)


def _scores(runs: Sequence[Run], metric: str, domains: int) -> Row:
    """A mean that lacks a domain is left out."""
    row: Row = {}
    for variant, some in grouped(runs, lambda run: run.cell.variant).items():
        is_whole = sum(value(run, metric) is not None for run in some) == domains
        if is_whole and (found := score(some, metric)):
            row[variant] = found.value if total(some).is_sound else Flagged(found.value)
    return row


def _heading(group: ComparisonGroup, variant: str) -> str:
    return (
        variant.upper()
        if variant in group.languages and len(variant) < 4
        else group.variant_title(variant)
    )
