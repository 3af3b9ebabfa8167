"""Draws a group's figures. Those of the paper keep the reference's file names."""

from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.font_manager import fontManager

from seatau_harness.reports.figures import breakdown, conversations, performance, prices
from seatau_harness.reports.figures.canvas import house_style, save
from seatau_harness.reports.kept import ReportFolder
from seatau_harness.reports.scores.groups import ComparisonGroup

MOST_SERIES = 40  # contestants, languages, domains or scenarios: more make no legible figure
FIGURES = (  # file, number in the paper, title, how it is drawn
    ("cost_vs_score", None, "Cost against score", prices.cost_vs_score),
    ("gaps_to_english", None, "Gap to {baseline}", performance.gaps_to_english),
    ("gap_by_mode", None, "The gap, taken apart", breakdown.gap_by_mode),
    ("cost_by_language", None, "What each language costs", prices.cost_by_language),
    ("language_degradation", 3, "Scores by scenario", performance.language_degradation),
    ("perf_by_language", 4, "Scores by language", performance.perf_by_language),
    ("en_vs_l2_perf", 4, "{baseline} and second languages", performance.en_vs_l2_perf),
    ("error_breakdown_by_setting_role", 5, "Errors by severity", conversations.error_breakdown),
    ("perf_tool_mix", 6, "Tool mixes", performance.perf_tool_mix),
    ("language_vs_perf_corr", 7, "Language and success", conversations.language_vs_perf),
    ("metric_correlation_matrix", 8, "Languages compared", performance.metric_correlation_matrix),
    (
        "language_correctness_heatmap",
        9,
        "Language correctness",
        conversations.language_correctness_heatmap,
    ),
    ("language_drift_by_turn_position", 10, "Drift by turn", conversations.language_drift),
    ("agent_english_share_boxplots", 11, "Falling back on English", conversations.english_share),
)


class Drawn(NamedTuple):
    name: str
    number: int | None
    title: str
    caption: str | None = None  # None if the results cannot give this figure
    inches: tuple[float, float] = (0, 0)


def kept_figures(
    group: ComparisonGroup, folder: ReportFolder, subfolder: str, *, footers: bool = True
) -> list[Drawn]:
    """Return the last report's figures if they would come out the same, or else draw them."""
    runs = [run.to_json() for run in group.runs]
    texts = group.language_names, group.caveats, group.conditions
    part = folder.part("figures", subfolder, footers, runs, texts, drawing_tools())
    if (kept := part.reuse()) is not None:
        return [Drawn(*one)._replace(inches=tuple(one[-1])) for one in kept]
    drawn = draw_figures(group, folder.new / subfolder, footers=footers)
    part.keep([tuple(one) for one in drawn], sorted((folder.new / subfolder).glob("*.*")))
    return drawn


def drawing_tools() -> list[Any]:
    """Return what decides how figures look, besides the results and this program."""
    fonts = sorted({font.name for font in fontManager.ttflist})
    return [[name for name, *_ in FIGURES], matplotlib.__version__, fonts]


def draw_figures(group: ComparisonGroup, folder: Path, *, footers: bool = True) -> list[Drawn]:
    parts = zip(*(run.cell for run in group.runs), strict=True)
    legible = max(len(group.contestants), *(len(set(part)) for part in parts)) <= MOST_SERIES
    drawn = []
    with house_style(group):
        for name, number, heading, draw in FIGURES:
            title = heading.format(baseline=group.baseline_title)
            if legible and (chart := draw(group)):
                save(chart.figure, group, folder / name, chart.basis, with_footer=footers)
                width, height = chart.figure.get_size_inches()
                caption = f"{chart.caption} {chart.basis}".rstrip()
                drawn.append(Drawn(name, number, title, caption, (float(width), float(height))))
            else:
                drawn.append(Drawn(name, number, title))
    return drawn
