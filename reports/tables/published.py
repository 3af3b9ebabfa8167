"""The tables that the reference publishes, under its file and column names.

The point estimates are computed as its own are. The intervals are not: ours resample tasks.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from seatau_harness.metrics.stats.statistics import pearson
from seatau_harness.reports import names
from seatau_harness.reports.names import METRICS, PASS, RHO
from seatau_harness.reports.published.cell_table import LANGUAGE_SCORES, MEASURES, TOTALS
from seatau_harness.reports.published.paper import paper_model
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import value
from seatau_harness.reports.scores.runs import Run, total
from seatau_harness.reports.scores.side_by_side import (
    against_english,
    by_language,
    language_runs,
    languages_rest_on,
    runs_behind,
)
from seatau_harness.reports.tables.performance import DOMAIN, INTERVALS, SCENARIO
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    decimal,
    percent,
    whole,
)
from seatau_harness.results.means import by_domain

_HEADLINE = {PASS: "pass@1", RHO: "rho^3"}
_TASKS = Column("tasks", "Tasks", whole)
_METRIC = Column(
    "metric", "Metric", {_HEADLINE[key]: METRICS[key] for key in _HEADLINE}.__getitem__
)


def experiments(groups: Sequence[ComparisonGroup]) -> ReportTable:
    """The reference's columns, and after them whose results they are and how complete."""
    keys = (
        *("scenario", "domain", "language_senario", "agent_llm", "normalized_agent_llm"),
        *("simulation_source", *METRICS, *MEASURES, *TOTALS),
        *("agent_label", "episodes"),
    )
    rows = [_experiment(group, run) for group in groups for run in group.runs]
    rows.sort(key=lambda row: [row[key] for key in (*keys[:3], "normalized_agent_llm")])
    return ReportTable("experiments", "Experiments", "", [Column(key) for key in keys], rows, False)


def perf_by_language(group: ComparisonGroup) -> ReportTable:
    runs = language_runs(group)
    rows = [
        {
            "metric": spelt,
            "model": contestant,
            "language": _spelt(group, language),
            "estimate": mean.score(metric, by=by_domain),
            "n_domains": len({cell.domain for cell in mean.cells}),
            "tasks": len(mean.tasks) or None,
            "episodes": total(runs_behind(group, contestant, mean)),
        }
        for metric, spelt in _HEADLINE.items()
        for means in [by_language(group, metric)]
        for contestant, language in dict.fromkeys((r.contestant, r.cell.language) for r in runs)
        if (mean := means.get((contestant, language)))
    ]
    columns = [
        *(_METRIC, MODEL, Column("language", "Language", str.title)),
        Column("estimate", "Score", percent, interval=True),
        *(Column("n_domains", "Domains", whole), _TASKS, EPISODES),
    ]
    note = f"The mean over domains of the mean over a language's scenarios. {INTERVALS}"
    note += f" {languages_rest_on(group)}"
    return ReportTable("perf_by_language", "Scores by language", note, columns, rows)


def en_vs_l2_perf(group: ComparisonGroup) -> ReportTable:
    rows = []
    for metric, spelt in _HEADLINE.items():
        for (domain, contestant), (english, second) in against_english(group, metric).items():
            row: Row = {
                "domain": domain,
                "model": contestant,
                "metric": spelt,
                "english_estimate": english.score(metric),
                "non_english_estimate": second.score(metric, by=lambda cell: cell.language),
                "n_non_english_languages": len({cell.language for cell in second.cells}),
                "tasks": len(second.tasks) or None,
                "episodes": total(runs_behind(group, contestant, english, second)),
            }
            rows.append(row)
    contestants = list(group.contestants)
    rows.sort(key=lambda row: (row["domain"], contestants.index(row["model"])))
    columns = [
        *(DOMAIN, MODEL, _METRIC),
        Column("english_estimate", "English", percent, interval=True),
        Column("non_english_estimate", "Second languages", percent, interval=True),
        *(Column("n_non_english_languages", "Languages", whole), _TASKS, EPISODES),
    ]
    note = f"The mean over second languages of the mean over a language's scenarios. {INTERVALS}"
    note += " A domain's rows rest on the cells and tasks that all of them have."
    return ReportTable("en_vs_l2_perf", "English against second languages", note, columns, rows)


def metric_correlations(group: ComparisonGroup) -> ReportTable:
    columns = [
        Column("summary_level"),
        *(SCENARIO, DOMAIN),
        Column("language_metric", "Language of", lambda key: key.partition("_")[0]),
        Column("outcome_metric", "Outcome", lambda key: METRICS.get(key, METRICS[RHO])),
        Column("n", "Cells", whole),
        Column("pearson_r", "r", decimal),
        Column("r_squared", "R²", decimal),
        Column("protocol"),
        Column("simulated"),
    ]
    contestant = group.runs[0].contestant
    facts = {"protocol": contestant.protocol, "simulated": contestant.simulated}
    rows = [row | facts for row in _correlations(group)]
    if all(row["pearson_r"] is None for row in rows):
        rows = []
    note = (
        "Pearson's r over cells, mixes included, of the reference's scores in experiments.csv. "
        "A dash under scenario or domain means all."
    )
    title = "Language correctness against success"
    return ReportTable("metric_correlations_by_language", title, note, columns, rows)


def _correlations(group: ComparisonGroup) -> Iterator[Row]:
    outcomes = {run: {metric: value(run, metric) for metric in METRICS} for run in group.runs}
    for parts in (), ("scenario",), ("domain",), ("scenario", "domain"):
        runs_by: dict[tuple[str, ...], list[Run]] = {}
        for run in group.runs:
            runs_by.setdefault(tuple(getattr(run.cell, part) for part in parts), []).append(run)
        for (key, runs), measure, metric in product(runs_by.items(), LANGUAGE_SCORES, METRICS):
            both = ((_language_score(run, measure), outcomes[run][metric]) for run in runs)
            pairs = [(x, y) for x, y in both if x is not None and y is not None]
            r = pearson(pairs)
            yield dict(zip(parts, key, strict=True)) | {
                "summary_level": "_".join(parts) or "overall",
                "language_metric": measure,
                "outcome_metric": "rho_3" if metric == RHO else metric,
                "n": len(pairs),
                "episodes": total(runs),
                "pearson_r": r,
                "r_squared": None if r is None else r * r,
            }


def _language_score(run: Run, measure: str) -> float | None:
    is_silent = measure.startswith("agent") and run.on_target is None
    return None if is_silent else run.mean(measure)


def _experiment(group: ComparisonGroup, run: Run) -> Row:
    numbers = {key: value(run, key) for key in METRICS} | {key: run.mean(key) for key in MEASURES}
    scored = run.ratios[PASS].terms
    played = run.counts.planned - run.counts.pending
    label = run.contestant.label
    return {key: None if one is None else round(one, 3) for key, one in numbers.items()} | {
        "scenario": run.cell.scenario,
        "domain": run.cell.domain,
        "language_senario": _spelt(group, run.cell.variant),
        "agent_llm": run.agent_llm,
        "normalized_agent_llm": (label == run.agent_llm and paper_model(label)) or label,
        "simulation_source": run.contestant.sweep,
        "total_simulations": played if run.rewards else _whole(run, "total_simulations"),
        "total_tasks": len(scored) if run.rewards else _whole(run, "total_tasks"),
        "agent_label": run.contestant,
        "episodes": run.counts,
    }


def _whole(run: Run, key: str) -> int | None:
    return int(run.given[key]) if key in run.given else None


def _spelt(group: ComparisonGroup, variant: str) -> str:
    if variant in names.MIXES:
        return f"tool_mix_{names.MIXES[variant]}"
    return group.language_names.get(variant, variant).lower()
