"""The page's stacked bars: each cell's gap to English, by failure mode."""

from collections.abc import Iterator
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.diagnosis.failure_modes import MODES
from seatau_harness.reports.findings.finding import address
from seatau_harness.reports.names import SCENARIOS, mode_colour, position, scenario_title
from seatau_harness.reports.scores.means import Contrast, Gaps
from seatau_harness.reports.scores.runs import Run, variant_order
from seatau_harness.reports.tables.breakdown import GapPart, parts_of, stacked
from seatau_harness.reports.tables.table import points

MOST_TICKS = 7


class BarSegment(NamedTuple):
    title: str
    text: str
    colour: str
    flagged: bool
    width: float  # in percent of the track
    address: str


class Bar(NamedTuple):
    run: Run
    gap: Contrast
    losses: list[BarSegment]
    gains: list[BarSegment]


class GapBars(NamedTuple):
    bars: dict[tuple[str, str], list[Bar]]  # by the ids of a contestant and a scenario
    choices: dict[str, dict[str, str]]  # for each of those two, its ids and titles
    first: tuple[str, str]  # to be shown
    zero: float  # where it is, in percent of the track
    key: dict[str, str]  # a mode's title: its colour
    ticks: dict[str, float]  # of the axis: points, and where they are in percent of the track


def gap_bars(gaps: Gaps) -> GapBars | None:
    """All share one scale. None if no cell fails in other ways than English does."""
    group = gaps.group
    runs = sorted(gaps.by_cell, key=lambda r: (r.cell.domain, variant_order(r.cell.variant)))
    parts = {run: stacked(parts_of(gaps.pairs([run]), by_mode=True)) for run in runs}
    if not any(parts.values()):
        return None
    lost = max(-sum(min(part.points, 0) for part in some) for some in parts.values())
    gained = max(sum(max(part.points, 0) for part in some) for some in parts.values())

    def segments(run: Run, sign: int) -> Iterator[BarSegment]:
        own = (part for part in parts[run] if sign * part.points > 0)
        return (_segment(run, part, lost + gained, group.baseline_title) for part in own)

    bars = grouped(
        (Bar(run, gaps.by_cell[run], [*segments(run, -1)], [*segments(run, 1)]) for run in runs),
        lambda bar: (bar.run.contestant.id, bar.run.cell.scenario),
    )
    scenarios = sorted({scenario for _, scenario in bars}, key=lambda s: position(s, SCENARIOS))
    contestants = {run.contestant for run in runs}
    choices = {
        "contestant": {
            contestant.id: str(contestant)
            for contestant in group.contestants
            if contestant in contestants
        },
        "setting": {scenario: scenario_title(scenario) for scenario in scenarios},
    }

    def interest(key: tuple[str, str]) -> tuple[bool, float, bool]:
        mean = sum(bar.gap.difference.value for bar in bars[key]) / len(bars[key])
        is_blank = not any(bar.losses or bar.gains for bar in bars[key])
        return is_blank, round(mean, 9), key[1] != group.main_scenario

    modes = {part.failure.mode for some in parts.values() for part in some}
    key = {title: mode_colour(mode) for mode, title in MODES.items() if mode in modes}
    zero = 100 * lost / (lost + gained)
    return GapBars(bars, choices, min(bars, key=interest), zero, key, _ticks(lost, gained))


def _ticks(lost: float, gained: float) -> dict[str, float]:
    span = 100 * (lost + gained)
    step = next(one for one in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50) if span / one <= MOST_TICKS)
    steps = range(-int(100 * lost / step + 1e-9), int(100 * gained / step + 1e-9) + 1)
    return {
        points(n * step / 100).removesuffix(".0"): 100 * (100 * lost + n * step) / span
        for n in steps
    }


def _segment(run: Run, part: GapPart, span: float, baseline: str) -> BarSegment:
    """It opens the episodes of the side that fails more often in this way."""
    mode, size = part.failure.mode, points(part.points)
    where = " on flagged tasks" if part.flagged else ""
    title = f"{part.title}{where}: {size} points; "
    title += f"{part.first:,} here, {part.second:,} in {baseline}"
    link = address(
        view="find",
        gap=run.id,
        side="here" if part.points < 0 else "english",
        mode=mode,
        flagged="yes" if part.flagged else "no",
    )
    return BarSegment(
        title, size, mode_colour(mode), part.flagged, 100 * abs(part.points) / span, link
    )
