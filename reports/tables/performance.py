"""Tables of rewards: the leaderboard, each cell, and the gaps to English."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.reports import names
from seatau_harness.reports.names import METRICS, PASS, domain_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import (
    Contrast,
    Gaps,
    contrast,
    floor,
    mean_of,
    open_range,
    score,
    standings,
    unflagged_score,
)
from seatau_harness.reports.scores.runs import Run, cell_order, total
from seatau_harness.reports.tables.prices import PRICES, PRICES_NOTE, prices
from seatau_harness.reports.tables.table import (
    BRACKETS,
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    p_value,
    percent,
    points,
    whole,
)

INTERVALS = f"In percent.{BRACKETS}"
SCENARIO = Column("scenario", "Scenario", names.scenario_title)
DOMAIN = Column("domain", "Domain", domain_title)
SCORES = [Column(key, heading, percent, interval=True) for key, heading in METRICS.items()]
RANGE = [
    Column("pass_hat_1_least", "At least", percent),
    Column("pass_hat_1_most", "At most", percent),
]
TEST = [
    Column("tasks", "Tasks", whole),
    Column("p", "p", p_value),
    Column("p_holm", "p (Holm)", p_value),
    Column("significant"),
]
_TASKS = {metric: Column(f"{metric}_tasks") for metric in METRICS if metric != names.RHO}
_RANKED = [
    *RANGE,
    Column("rank", "Rank", whole),
    Column("cells"),
    Column("cells_missing", "Cells missing", whole),
    *_TASKS.values(),
    Column("against_first", "Against the first", points),
    *PRICES,
    EPISODES,
]
_RULE = (
    f"{INTERVALS} Each cell weighs the same, and ρ³ is the mean of the cells' own. "
    "Only contestants with scores in the same cells are ranked. Ranks, and points against the "
    f"first, rest on the tasks that two share. {PRICES_NOTE}"
)


def language_column(group: ComparisonGroup) -> Column:
    return Column("language", "Language", group.variant_title)


def where(run: Run) -> Row:
    cell = run.cell
    return {
        "model": run.contestant,
        "scenario": cell.scenario,
        "domain": cell.domain,
        "language": cell.variant,
        "episodes": run.counts,
    }


def leaderboard(groups: Sequence[ComparisonGroup]) -> ReportTable:
    """Ranks are within a group and a scenario."""
    rows = [
        {"scenario": scenario} | row
        for group in groups
        for scenario, runs in _in_order(group, mixes=False).items()
        for row in _ranked(runs)
    ]
    return ReportTable(
        "leaderboard", "Leaderboard", _RULE, [SCENARIO, MODEL, *SCORES, *_RANKED], rows
    )


def mix_leaderboard(group: ComparisonGroup) -> ReportTable:
    rows = [
        {"tool_mix": mix} | row
        for mix, runs in _in_order(group, mixes=True).items()
        for row in _ranked(runs)
    ]
    columns = [Column("tool_mix", "Mix", names.mix_title), MODEL, *SCORES, *_RANKED]
    return ReportTable("leaderboard_mixes", "Leaderboard of tool mixes", _RULE, columns, rows)


def cells(group: ComparisonGroup) -> ReportTable:
    rows = [
        where(run)
        | {metric: score([run], metric) for metric in METRICS}
        | _tasks([run])
        | _range([run])
        | prices(mean_of([run]))
        | {
            "pass_hat_1_unflagged": unflagged_score([run]),
            "flagged_tasks": None if run.flagged is None else len(run.flagged),
            "floor": floor([run]),
        }
        for run in group.runs
    ]
    columns = [
        *(MODEL, SCENARIO, DOMAIN, language_column(group), *SCORES, *RANGE),
        Column("pass_hat_1_unflagged", "pass^1, unflagged", percent, interval=True),
        Column("flagged_tasks", "Flagged", whole),
        Column("floor", "Floor", percent),
        *_TASKS.values(),
        *PRICES,
        EPISODES,
    ]
    note = f"{INTERVALS} {PRICES_NOTE}"
    if any(run.flagged is not None for run in group.runs):
        note += (
            " Unflagged leaves out the tasks that the audit finds unfair in that cell. "
            "The floor is the pass^1 of an agent that does nothing."
        )
    return ReportTable("cells", "Every cell", note, columns, rows)


def gap_tables(gaps: Gaps) -> Iterator[ReportTable]:
    group = gaps.group
    language = language_column(group)
    numbers = [
        Column("english", group.baseline_title, percent),
        Column(PASS, "L2", percent),
        Column("gap", "Gap", points, interval=True),
    ]
    note = (
        "pass^1 in percent and its gap in points, paired by task, with 95% intervals. Holm's "
        "correction is over a contestant's rows. Episodes are those of both sides."
        if group.has_tasks
        else "pass^1 in percent, and its gap in points."
    )
    rows = [
        {"model": contestant, "scenario": scenario} | _gap(gap)
        for (contestant, scenario), gap in gaps.by_scenario.items()
    ]
    pooled = [*gaps.by_scenario.values(), *gaps.by_language.values()]
    domains = Column("domains", "Domains" if len({gap.domains for gap in pooled}) > 1 else "")
    columns = [MODEL, SCENARIO, *numbers, *TEST, domains, EPISODES]
    yield ReportTable(
        "gaps_by_scenario", f"Gap to {group.baseline_title}, by scenario", note, columns, rows
    )

    rows = [
        {"model": contestant, "scenario": scenario, "language": variant} | _gap(gap)
        for (contestant, (scenario, variant)), gap in gaps.by_language.items()
    ]
    columns = [MODEL, SCENARIO, language, *numbers, *TEST, domains, EPISODES]
    yield ReportTable(
        "gaps_by_language", f"Gap to {group.baseline_title}, by language", note, columns, rows
    )

    rows = []
    for run, gap in gaps.by_cell.items():
        fair = contrast(gaps.pairs([run]), unflagged=True)
        rows.append(where(run) | _gap(gap) | {"gap_unflagged": fair and fair.difference})
    unflagged = Column("gap_unflagged", "Gap, unflagged", points, interval=True)
    columns = [MODEL, SCENARIO, DOMAIN, language, *numbers, unflagged, *TEST, EPISODES]
    yield ReportTable(
        "gaps_by_cell", f"Gap to {group.baseline_title}, by cell", note, columns, rows
    )


def tested(found: Contrast) -> Row:
    return {
        "tasks": found.tasks,
        "p": found.p,
        "p_holm": found.p_holm,
        "significant": None if found.p is None else found.significant,
        "episodes": found.counts,
    }


def _gap(gap: Contrast) -> Row:
    sides = {"english": gap.second, PASS: gap.first, "domains": ", ".join(gap.domains)}
    return sides | {"gap": gap.difference} | tested(gap)


def _in_order(group: ComparisonGroup, *, mixes: bool) -> dict[str, list[Run]]:
    chosen = (run for run in group.runs if bool(run.cell.tool_mix) == mixes)
    runs = sorted(chosen, key=lambda run: cell_order(run.cell))
    return grouped(runs, lambda run: run.cell.tool_mix or run.cell.scenario)


def _ranked(runs: Sequence[Run]) -> Iterator[Row]:
    for one in standings(runs):
        yield (
            one.scores
            | {
                "model": one.contestant,
                "rank": one.rank,
                "cells": one.cells,
                "cells_missing": one.cells_missing or None,  # an empty column is not shown
                "against_first": one.against_first and one.against_first.difference.value,
                "episodes": total(one.runs),
            }
            | prices(one.mean)
            | _tasks(one.runs)
            | _range(one.runs)
        )


def _range(runs: Sequence[Run]) -> Row:
    return dict(zip((column.key for column in RANGE), open_range(runs) or (), strict=False))


def _tasks(runs: Sequence[Run]) -> Row:
    """Where trials are missing, these differ, and pass^3 can be above pass^1."""
    known = any(run.rewards for run in runs)
    return {
        column.key: sum(len(run.ratios[metric].terms) for run in runs) if known else None
        for metric, column in _TASKS.items()
    }
