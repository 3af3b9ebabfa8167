"""Writes every file of a report but the transcripts: tables, figures, methods note and page."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path

from seatau_harness.reports.comparisons.users import user_summary
from seatau_harness.reports.figures.gallery import drawing_tools, kept_figures
from seatau_harness.reports.folder import slug, write_text
from seatau_harness.reports.kept import ReportFolder
from seatau_harness.reports.methods import methods_note
from seatau_harness.reports.page.overview import PageSection, render_page
from seatau_harness.reports.page.viewer.runs import write_runs
from seatau_harness.reports.scores.groups import ReportData
from seatau_harness.reports.scores.means import Gaps
from seatau_harness.reports.tables import failures, grids, owners, performance, prices, published
from seatau_harness.reports.tables.conversations import Conversations
from seatau_harness.reports.tables.interaction import interaction_table
from seatau_harness.reports.tables.latex import latex
from seatau_harness.reports.tables.table import ReportTable


def write_files(
    results: ReportData, folder: Path, last: Path | None = None, *, footers: bool = True
) -> None:
    """Write into `folder`, reusing whatever still holds of the report in `last`."""
    kept = ReportFolder(last or folder, folder)
    runs = [run.to_json() for run in results.runs]
    sources = [asdict(source) | {"counts": list(source.counts)} for source in results.sources]
    part = kept.part("page", footers, runs, sources, drawing_tools())
    if not part.reuse():
        earlier = set(folder.rglob("*"))
        _write_files(results, kept, footers=footers)
        part.keep(True, sorted(filter(Path.is_file, set(folder.rglob("*")) - earlier)))


def _write_files(results: ReportData, kept: ReportFolder, *, footers: bool) -> None:
    folder = kept.new
    groups = results.groups()
    sections = []
    for number, group in enumerate(groups, 1):
        own = f"/{number}-{slug(group.title)}" if len(groups) > 1 else ""
        gaps = Gaps(group)
        tables = _tables(gaps)
        caveats = [*group.caveats, ". ".join(group.conditions) + "."]
        _write_tables(chain(*tables.values()), folder / f"tables{own}", caveats)
        figures = kept_figures(group, kept, f"figures{own}", footers=footers)
        write_runs(gaps, folder)
        sections.append(PageSection(gaps, tables, figures, own))
    users = user_summary(results.runs)
    caveats = list(dict.fromkeys(caveat for group in groups for caveat in group.caveats))
    _write_tables(users.tables, folder / "tables/users", [*caveats, *users.lapses])
    if len(groups) > 1 and (calls := interaction_table(groups)).rows:
        _write_tables([calls], folder / "tables", caveats)
    write_text(folder / "experiments.csv", published.experiments(groups).csv())
    write_text(folder / "leaderboard.csv", performance.leaderboard(groups).csv())
    write_text(folder / "methods.md", methods_note(results))
    write_text(folder / "index.html", render_page(results, sections, users))


def _write_tables(tables: Iterable[ReportTable], folder: Path, caveats: list[str]) -> None:
    for table in tables:
        write_text(folder / f"{table.name}.csv", table.csv())
        if table.printed:
            write_text(folder / f"{table.name}.tex", latex(table, caveats))


def _tables(gaps: Gaps) -> dict[str, list[ReportTable]]:
    group = gaps.group
    talk = Conversations(group)
    topics: dict[str, list[ReportTable]] = {
        "Scores": [
            performance.leaderboard([group]),
            performance.mix_leaderboard(group),
            performance.cells(group),
            interaction_table([group]),
            published.perf_by_language(group),
            published.en_vs_l2_perf(group),
        ],
        "Gaps": [
            *performance.gap_tables(gaps),
            owners.gap_by_owner(gaps),
            failures.gap_by_mode(gaps),
        ],
        "Outcomes": [
            failures.failure_modes(group),
            owners.user_checks(talk),
            failures.warnings(group),
            talk.causes(),
            talk.endings(),
            talk.assertion_rates(),
            talk.assertions(),
        ],
        "Languages": [
            talk.language_correctness(),
            talk.language_kinds(),
            talk.language_confusions(),
            talk.language_drift(),
            published.metric_correlations(group),
        ],
        "Reviews (model-labelled)": [
            talk.error_breakdown(),
            talk.error_tags(),
            talk.attribution(),
            owners.owner_agreement(talk),
            talk.language_ratings(),
        ],
        "Cost": [prices.cost_by_language(group), talk.cost()],
        "Grids for a paper": list(grids.grids(group)),
    }
    filled = {topic: [table for table in some if table.rows] for topic, some in topics.items()}
    return {topic: some for topic, some in filled.items() if some}
