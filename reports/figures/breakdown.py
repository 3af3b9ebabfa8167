"""Differences in pass^1 as stacked bars of failure modes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.reports.figures.canvas import GREY, INK, WIDTH, Chart, label, legend, panels
from seatau_harness.reports.names import domain_title, mode_colour, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.runs import variant_order
from seatau_harness.reports.tables.breakdown import GapPart, parts_of, stacked

MOST_PANELS = 4  # in a row
_HATCH = "//////"
_WHOLE: dict[str, Any] = {
    "marker": "D",
    "markerfacecolor": "white",
    "markeredgecolor": INK,
    "linestyle": "",
}

Panels = Mapping[str, Mapping[str, Sequence[GapPart]]]  # by the titles of a panel and of a row


def gap_by_mode(group: ComparisonGroup) -> Chart | None:
    found: dict[str, dict[str, Sequence[GapPart]]] = {}
    runs = sorted(group.runs, key=lambda run: (run.cell.domain, variant_order(run.cell.variant)))
    for contestant in group.contestants:
        found[str(contestant)] = {
            f"{domain_title(run.cell.domain)} · {group.variant_title(run.cell.variant)}": parts
            for run in runs
            if (run.contestant, run.cell.scenario) == (contestant, group.main_scenario)
            and (english := group.baseline(run))
            and (parts := parts_of([(run, english)], by_mode=True))
        }
    scenario = scenario_title(group.main_scenario)
    if not (
        figure := stacked_bars(
            found, f"{label(scenario)} minus {label(group.baseline_title)} (points)"
        )
    ):
        return None
    return Chart(
        figure,
        f"The points lost and gained in {scenario}, by failure mode. A row's bars add up to its "
        f"gap. A contestant that fails just as in {group.baseline_title} is left out.",
    )


def stacked_bars(found: Panels, axis: str) -> Figure | None:
    """None if there is no bar to draw."""
    found = {title: rows for title, rows in found.items() if any(map(stacked, rows.values()))}
    if not found:
        return None
    rows = list(dict.fromkeys(row for some in found.values() for row in some))
    columns = min(len(found), MOST_PANELS)
    bands = math.ceil(len(found) / columns)
    height = 0.3 + bands * (0.45 + 0.17 * len(rows))
    width = min(WIDTH, 2.8 + 2.1 * columns)
    figure, grid = panels(bands, columns, height, width=width, sharex=True, sharey=True)
    positions = [axes for band in grid for axes in band]
    for axes, (title, some) in zip(positions, found.items(), strict=False):
        axes.use_sticky_edges = False
        for row, parts in some.items():
            _draw(axes, rows.index(row), stacked(parts))
        axes.axvline(0, color=INK, linewidth=0.7)
        axes.set_title(label(title))
        axes.tick_params(labelbottom=True)
        axes.grid(axis="x")
    for axes in positions[len(found) :]:
        axes.set_axis_off()
    positions[0].set_yticks(range(len(rows)), [label(row) for row in rows])
    positions[0].set_ylim(len(rows) - 0.5, -0.5)
    lowest = positions[(bands - 1) * columns : len(found)]
    lowest[(len(lowest) - 1) // 2].set_xlabel(axis)
    legend(
        figure, _keys([p for some in found.values() for ps in some.values() for p in stacked(ps)])
    )
    return figure


def _draw(axes: Axes, row: int, parts: Sequence[GapPart]) -> None:
    ends = {True: 0.0, False: 0.0}  # of the losses, and of the gains
    for part in parts:
        size, is_loss = 100 * part.points, part.points < 0
        axes.barh(
            row,
            size,
            0.72,
            left=ends[is_loss],
            color=mode_colour(part.failure.mode),
            hatch=_HATCH if part.flagged else None,
            edgecolor="white",
            linewidth=0.3,
        )
        ends[is_loss] += size
    axes.plot([sum(ends.values())], [row], **_WHOLE)


def _keys(parts: Sequence[GapPart]) -> dict[str, Patch | Line2D]:
    modes = {part.failure.mode for part in parts}
    keys: dict[str, Patch | Line2D] = {
        title: Patch(color=mode_colour(mode)) for mode, title in MODES.items() if mode in modes
    }
    if any(part.flagged for part in parts):
        keys["On flagged tasks"] = Patch(facecolor=GREY, hatch=_HATCH, edgecolor="white")
    return keys | {"The whole": Line2D([], [], **_WHOLE)}
