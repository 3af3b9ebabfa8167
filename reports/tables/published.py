"""The tables that the reference publishes, under its file and column names.

The point estimates are computed as its own are. The intervals are not: ours resample tasks.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.statistics import pearson
from seatau_harness.reports import names
from seatau_harness.reports.names import ENGLISH, METRICS, PASS, RHO
from seatau_harness.reports.published.cell_table import LANGUAGE_SCORES, MEASURES, TOTALS
from seatau_harness.reports.published.paper import paper_model
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import score, value
from seatau_harness.reports.scores.runs import Run, total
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

_HEADLINE = {PASS: "pass@1", RHO: "rho^3"}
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


def language_runs(group: ComparisonGroup) -> list[Run]:
    """The runs behind a language's mean: English alone for English, and no mixes."""
    spoken = (run for run in group.runs if not run.counts.user_off_language)
    return [run for run in spoken if run.cell.is_baseline or run.cell.language != ENGLISH]


def perf_by_language(group: ComparisonGroup) -> ReportTable:
    runs_by = grouped(language_runs(group), lambda run: (run.contestant, run.cell.language))
    rows = [
        {
            "metric": spelt,
            "model": contestant,
            "language": _spelt(group, language),
            "estimate": found,
            "n_domains": len({run.cell.domain for run in runs}),
            "episodes": total(runs),
        }
        for metric, spelt in _HEADLINE.items()
        for (contestant, language), runs in runs_by.items()
        if (found := score(runs, metric, by=lambda run: run.cell.domain))
    ]
    columns = [
        *(_METRIC, MODEL, Column("language", "Language", str.title)),
        Column("estimate", "Score", percent, interval=True),
        *(Column("n_domains", "Domains", whole), EPISODES),
    ]
    note = f"The mean over domains of the mean over a language's scenarios. {INTERVALS}"
    return ReportTable("perf_by_language", "Scores by language", note, columns, rows)


def en_vs_l2_perf(group: ComparisonGroup) -> ReportTable:
    rows = []
    runs_by = grouped(language_runs(group), lambda run: (run.cell.domain, run.contestant))
    for domain, contestant in sorted(runs_by, key=lambda key: key[0]):
        runs = runs_by[domain, contestant]
        others = [run for run in runs if not run.cell.is_baseline]
        for metric, spelt in _HEADLINE.items():
            english = score([run for run in runs if run.cell.is_baseline], metric)
            second = score(others, metric, by=lambda run: run.cell.language)
            if english and second:
                row: Row = {"domain": domain, "model": contestant, "metric": spelt}
                row |= {"english_estimate": english, "non_english_estimate": second}
                languages = len({run.cell.language for run in others})
                rows.append(row | {"n_non_english_languages": languages, "episodes": total(runs)})
    columns = [
        *(DOMAIN, MODEL, _METRIC),
        Column("english_estimate", "English", percent, interval=True),
        Column("non_english_estimate", "Second languages", percent, interval=True),
        *(Column("n_non_english_languages", "Languages", whole), EPISODES),
    ]
    note = f"The mean over second languages of the mean over a language's scenarios. {INTERVALS}"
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
