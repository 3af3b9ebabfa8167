"""The agent's cost and latency: beside a score, and for each language against English."""

from collections.abc import Iterator
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.reports.names import scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import mean_of
from seatau_harness.reports.scores.runs import Contestant, total
from seatau_harness.reports.scores.side_by_side import runs_behind
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    dollars,
    seconds,
    times,
    whole,
)
from seatau_harness.results.means import Mean, alike, by_domain

PRICES = [
    Column("agent_cost_per_episode", "An episode", dollars),
    Column("agent_cost_per_pass", "A pass", dollars),
    Column("turn_seconds_median", "A turn", seconds),
    Column("turn_seconds_p95", "A turn, p95", seconds),
    Column("priced"),
]
PRICES_NOTE = "Dollars and seconds a turn (median and 95th percentile) are the agent's alone."


def prices(mean: Mean) -> Row:
    cost, (median, p95, _) = mean.cost, mean.latency or (None, None, 0)
    values = cost.per_episode, cost.per_pass, median, p95, cost.priced if mean.tasks else None
    return dict(zip((column.key for column in PRICES), values, strict=True))


class LanguagePrice(NamedTuple):
    """A contestant in a second language and in English, on the same tasks."""

    contestant: Contestant
    scenario: str
    language: str
    second: Mean
    english: Mean

    @property
    def cost_ratio(self) -> float | None:
        second, english = self.second.cost.per_episode, self.english.cost.per_episode
        return second / english if english and second is not None else None

    @property
    def seconds_ratio(self) -> float | None:
        second, english = self.second.latency, self.english.latency
        return second.median / english.median if second and english and english.median else None


def language_prices(group: ComparisonGroup) -> Iterator[LanguagePrice]:
    """Yield them with all of a contestant's languages in a scenario on the same tasks."""
    paired = {run: english for run in group.runs if (english := group.baseline(run))}
    by_scenario = grouped(paired, lambda run: (run.contestant, run.cell.scenario))
    for (contestant, scenario), runs in by_scenario.items():
        sides = grouped(runs, lambda run: run.cell.variant)
        sides[""] = list(dict.fromkeys(paired[run] for run in runs))
        means = alike({variant: mean_of(some) for variant, some in sides.items()}, by_domain)
        if baseline := means.pop("", None):
            for variant, mean in means.items():
                yield LanguagePrice(contestant, scenario, variant, mean, baseline)


def cost_by_language(group: ComparisonGroup) -> ReportTable:
    rows = [
        {"model": one.contestant, "scenario": one.scenario, "language": one.language}
        | prices(one.second)
        | {"cost_ratio": one.cost_ratio, "seconds_ratio": one.seconds_ratio}
        | {"tasks": len(one.second.tasks)}
        | {"episodes": total(runs_behind(group, one.contestant, one.second, one.english))}
        for one in language_prices(group)
        if one.cost_ratio or one.seconds_ratio
    ]
    columns = [
        *(MODEL, Column("scenario", "Scenario", scenario_title)),
        *(Column("language", "Language", group.variant_title), *PRICES),
        *(Column("cost_ratio", "Cost", times), Column("seconds_ratio", "Time", times)),
        *(Column("tasks", "Tasks", whole), EPISODES),
    ]
    baseline = group.baseline_title
    note = f"Cost and time are multiples of those in {baseline}, on the same tasks. {PRICES_NOTE}"
    return ReportTable("cost_by_language", f"Cost against {baseline}", note, columns, rows)
