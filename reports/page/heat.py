"""The page's heat map: a square for each run, which can show any of several measures."""

from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.reports.names import METRICS, PASS, RHO, scenario_title
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.means import Gaps, floor, unflagged_score, value
from seatau_harness.reports.scores.runs import Contestant, Run, cell_order
from seatau_harness.reports.tables.table import NOTHING, percent, points

MEASURES = {
    "pass": METRICS[PASS],
    "gap": "Gap to {baseline}",
    "unflagged": "Without flagged tasks",
    "rho": METRICS[RHO],
    "language": "Agent's turns in the expected language",
}
SHADES = 10  # page.css has a colour for each
WIDEST_GAP = 0.5  # has the strongest colour


class Face(NamedTuple):
    text: str
    shade: str
    counts: Counts  # of all that the number rests on


class HeatSquare(NamedTuple):
    run: Run
    faces: dict[str, Face]  # by measure


class HeatMap(NamedTuple):
    columns: dict[str, list[str]]  # a group's title: its columns' languages or mixes
    domains: dict[str, dict[Contestant, list[HeatSquare | None]]]
    floors: dict[str, str]
    measures: dict[str, str]  # those that some square has


def heat_map(gaps: Gaps) -> HeatMap:
    group = gaps.group
    cells = sorted({run.cell for run in group.runs}, key=lambda cell: cell_order(cell))
    keys = {(cell.scenario, cell.variant): cell for cell in cells}
    columns: dict[str, list[str]] = {}
    for cell in keys.values():
        title = "Tool mixes" if cell.tool_mix else scenario_title(cell.scenario)
        columns.setdefault(title, []).append(cell.variant)
    squares = {run: _square(run, gaps) for run in group.runs}
    domains: dict[str, dict[Contestant, list[HeatSquare | None]]] = {}
    floors = {}
    for domain, runs in sorted(grouped(group.runs, lambda run: run.cell.domain).items()):
        for contestant, own in grouped(runs, lambda run: run.contestant).items():
            found = {(run.cell.scenario, run.cell.variant): squares[run] for run in own}
            domains.setdefault(domain, {})[contestant] = [found.get(key) for key in keys]
        if (idle := floor(runs)) is not None:
            floors[domain] = percent(idle)
    measures = {
        key: title.format(baseline=group.baseline_title)
        for key, title in MEASURES.items()
        if key == "pass" or any(one.faces[key].text != NOTHING for one in squares.values())
    }
    return HeatMap(columns, domains, floors, measures)


def shade(share: float | None) -> str:
    return "" if share is None else f"s{min(int(share * SHADES), SHADES - 1)}"


def _square(run: Run, gaps: Gaps) -> HeatSquare:
    unflagged = unflagged_score([run])
    shares = {
        "pass": value(run, PASS),
        "unflagged": unflagged and unflagged.value,
        "rho": value(run, RHO),
        "language": run.on_target,
    }
    faces = {
        key: Face(NOTHING if share is None else percent(share), shade(share), run.counts)
        for key, share in shares.items()
    }
    faces["gap"] = Face(NOTHING, "", run.counts)
    if gap := gaps.by_cell.get(run):
        size = round(gap.difference.value, 9)
        strength = shade(abs(size) / WIDEST_GAP)
        colour = f"{strength} worse" if size < 0 else strength
        faces["gap"] = Face(points(size) + ("*" if gap.significant else ""), colour, gap.counts)
    return HeatSquare(run, faces)
