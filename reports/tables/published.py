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
from seatau_harness.reports.scores.groups import Board
from seatau_harness.reports.scores.means import score, value
from seatau_harness.reports.scores.runs import Run, total
from seatau_harness.reports.tables.performance import DOMAIN, INTERVALS, SCENARIO
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    Row,
    Table,
    decimal,
    percent,
    whole,
)

_HEADLINE = {PASS: "pass@1", RHO: "rho^3"}
_METRIC = Column(
    "metric", "Metric", {_HEADLINE[key]: METRICS[key] for key in _HEADLINE}.__getitem__
)


def experiments(boards: Sequence[Board]) -> Table:
    """The reference's columns, and after them whose results they are and how complete."""
    keys = (
        *("scenario", "domain", "language_senario", "agent_llm", "normalized_agent_llm"),
        *("simulation_source", *METRICS, *MEASURES, *TOTALS),
        *("agent_label", "episodes"),
    )
    rows = [_experiment(board, run) for board in boards for run in board.runs]
    rows.sort(key=lambda row: [row[key] for key in (*keys[:3], "normalized_agent_llm")])
    return Table("experiments", "Experiments", "", [Column(key) for key in keys], rows, False)


def language_runs(board: Board) -> list[Run]:
    """The runs behind a language's mean: English alone for English, and no mixes."""
    return [run for run in board.runs if run.place.is_baseline or run.place.language != ENGLISH]


def perf_by_language(board: Board) -> Table:
    groups = grouped(language_runs(board), lambda run: (run.entry, run.place.language))
    rows = [
        {
            "metric": spelt,
            "model": entry,
            "language": _spelt(board, language),
            "estimate": found,
            "n_domains": len({run.place.domain for run in runs}),
            "episodes": total(runs),
        }
        for metric, spelt in _HEADLINE.items()
        for (entry, language), runs in groups.items()
        if (found := score(runs, metric, by=lambda run: run.place.domain))
    ]
    columns = [
        *(_METRIC, MODEL, Column("language", "Language", str.title)),
        Column("estimate", "Score", percent, interval=True),
        *(Column("n_domains", "Domains", whole), EPISODES),
    ]
    note = f"The mean over domains of the mean over a language's scenarios. {INTERVALS}"
    return Table("perf_by_language", "Scores by language", note, columns, rows)


def en_vs_l2_perf(board: Board) -> Table:
    rows = []
    groups = grouped(language_runs(board), lambda run: (run.place.domain, run.entry))
    for domain, entry in sorted(groups, key=lambda key: key[0]):
        runs = groups[domain, entry]
        others = [run for run in runs if not run.place.is_baseline]
        for metric, spelt in _HEADLINE.items():
            english = score([run for run in runs if run.place.is_baseline], metric)
            second = score(others, metric, by=lambda run: run.place.language)
            if english and second:
                row: Row = {"domain": domain, "model": entry, "metric": spelt}
                row |= {"english_estimate": english, "non_english_estimate": second}
                languages = len({run.place.language for run in others})
                rows.append(row | {"n_non_english_languages": languages, "episodes": total(runs)})
    columns = [
        *(DOMAIN, MODEL, _METRIC),
        Column("english_estimate", "English", percent, interval=True),
        Column("non_english_estimate", "Second languages", percent, interval=True),
        *(Column("n_non_english_languages", "Languages", whole), EPISODES),
    ]
    note = f"The mean over second languages of the mean over a language's scenarios. {INTERVALS}"
    return Table("en_vs_l2_perf", "English against second languages", note, columns, rows)


def metric_correlations(board: Board) -> Table:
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
    entry = board.runs[0].entry
    facts = {"protocol": entry.protocol, "simulated": entry.simulated}
    rows = [row | facts for row in _correlations(board)]
    if all(row["pearson_r"] is None for row in rows):
        rows = []
    note = (
        "Pearson's r over cells, mixes included, of the reference's scores in experiments.csv. "
        "A dash under scenario or domain means all."
    )
    title = "Language correctness against success"
    return Table("metric_correlations_by_language", title, note, columns, rows)


def _correlations(board: Board) -> Iterator[Row]:
    outcomes = {run: {metric: value(run, metric) for metric in METRICS} for run in board.runs}
    for parts in (), ("scenario",), ("domain",), ("scenario", "domain"):
        groups: dict[tuple[str, ...], list[Run]] = {}
        for run in board.runs:
            groups.setdefault(tuple(getattr(run.place, part) for part in parts), []).append(run)
        for (key, runs), measure, metric in product(groups.items(), LANGUAGE_SCORES, METRICS):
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


def _experiment(board: Board, run: Run) -> Row:
    numbers = {key: value(run, key) for key in METRICS} | {key: run.mean(key) for key in MEASURES}
    scored = run.ratios[PASS].terms
    played = run.counts.planned - run.counts.pending
    label = run.entry.label
    return {key: None if one is None else round(one, 3) for key, one in numbers.items()} | {
        "scenario": run.place.scenario,
        "domain": run.place.domain,
        "language_senario": _spelt(board, run.place.variant),
        "agent_llm": run.agent_llm,
        "normalized_agent_llm": (label == run.agent_llm and paper_model(label)) or label,
        "simulation_source": run.entry.sweep,
        "total_simulations": played if run.rewards else _whole(run, "total_simulations"),
        "total_tasks": len(scored) if run.rewards else _whole(run, "total_tasks"),
        "agent_label": run.entry,
        "episodes": run.counts,
    }


def _whole(run: Run, key: str) -> int | None:
    return int(run.given[key]) if key in run.given else None


def _spelt(board: Board, variant: str) -> str:
    if variant in names.MIXES:
        return f"tool_mix_{names.MIXES[variant]}"
    return board.language_names.get(variant, variant).lower()
