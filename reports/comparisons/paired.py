"""Two sides, paired by task in the cells that both have.

Whatever else differs between them is named, because it may explain the difference as well as the
contestant does.
"""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.secrets import without_addresses
from seatau_harness.metrics.diagnosis.user_checks import about_off_language
from seatau_harness.metrics.stats.statistics import fewest_tasks
from seatau_harness.reports.comparisons.sides import CELL, Comparison, Side, pooled, where
from seatau_harness.reports.names import PASS, scenario_title
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.means import Contrast, Pair, contrasts
from seatau_harness.reports.scores.runs import cell_order, total
from seatau_harness.reports.tables.breakdown import GapPart, main_cause, parts_of
from seatau_harness.reports.tables.failures import FAILURE, FLAGGED, part_rows
from seatau_harness.reports.tables.performance import TEST, tested
from seatau_harness.reports.tables.table import (
    EPISODES,
    Column,
    ReportTable,
    Row,
    p_value,
    percent,
    points,
    whole,
)

Groups = Mapping[CellId, Sequence[Pair]]


def shared_cells(first: Side, second: Side) -> dict[CellId, list[Pair]]:
    others = {run.cell: run for run in second.runs}
    runs = sorted(first.runs, key=lambda run: cell_order(run.cell))
    return {run.cell: [(run, others[run.cell])] for run in runs if run.cell in others}


def compare(first: Side, second: Side, notes: Sequence[str] = ()) -> Comparison:
    by_cell = contrasts(cells := shared_cells(first, second))
    if not by_cell:
        raise InputError(f"No task is scored in the same cell for both {first} and {second}.")
    cells = {cell: cells[cell] for cell in by_cell}
    scenarios: dict[CellId, list[Pair]] = {}
    for cell, pairs in cells.items():
        scenarios.setdefault(pooled(cell), []).extend(pairs)
    by_scenario = contrasts(scenarios)
    sides = {"A": first, "B": second}
    who = {"a": first.contestant, "b": second.contestant}
    group = first.group_with(second)
    return Comparison(
        heading=[side.introduction(name) for name, side in sides.items()],
        caveats=[*(one for name, s in sides.items() for one in s.caveats(f"{name}: ")), *notes],
        tables=[
            _differences("compare_cells", "By cell", who, by_cell),
            _differences(
                "compare_scenarios",
                "By scenario, with equal weight for each cell",
                who,
                by_scenario,
            ),
            _parts("compare_modes", who, scenarios),
            _parts("compare_cell_modes", who, cells, printed=False),
        ],
        differences=list(_unlike(first, second, len(by_cell))),
        explanation=list(_explained(group, cells, by_cell, (first, second))),
        objections=[
            *_worse(group, by_scenario | by_cell),
            *_too_small(group, by_scenario, by_cell),
            *_unfit(sides),
        ],
        bars=_bars(group, cells),
        group=group,
    )


def _differences(name: str, title: str, who: Row, family: Mapping[CellId, Contrast]) -> ReportTable:
    columns = [
        *(Column("a"), Column("b"), *CELL),
        *(Column(f"{side}_{PASS}", side.upper(), percent) for side in "ab"),
        Column("difference", "A − B", points, interval=True),
        *(column if column.key == "p_holm" else Column(column.key) for column in TEST),
        EPISODES,
    ]
    note = (
        "pass^1 in percent, on the tasks that both sides have scored, with 95% intervals "
        "over tasks. Holm's correction is over the rows of this table."
    )
    rows = [
        where(cell)
        | who
        | {f"a_{PASS}": found.first, f"b_{PASS}": found.second, "difference": found.difference}
        | tested(found)
        for cell, found in family.items()
    ]
    return ReportTable(name, title, note, columns, rows)


def _parts(name: str, who: Row, groups: Groups, *, printed: bool = True) -> ReportTable:
    rows = []
    for cell, pairs in groups.items():
        runs = [run for pair in pairs for run in pair]
        parts = [part for part in parts_of(pairs, by_mode=printed) if part.points]
        known = where(cell) | who | {"episodes": total(runs)}
        rows += [known | row for row in part_rows(parts, "a", "b", runs)]
    columns = [
        *(Column("a"), Column("b"), *CELL, *FAILURE, FLAGGED),
        *(Column(f"{side}_episodes", f"In {side.upper()}", whole) for side in "ab"),
        Column("part", "A − B", points),
    ]
    note = (
        "The differences above in points, in parts that add up to them, with the failures behind "
        "each part. Flagged parts are on tasks that the audit finds unfair."
    )
    return ReportTable(name, "By failure mode", note, columns, rows, printed)


def _explained(
    group: ComparisonGroup, cells: Groups, by_cell: Mapping[CellId, Contrast], sides: Sequence[Side]
) -> Iterator[str]:
    """The cell with the widest difference, and the command that lists the episodes behind it."""
    cell = max(by_cell, key=lambda cell: round(abs(by_cell[cell].difference.value), 9))
    if not (cause := main_cause(parts_of(cells[cell]))):
        return
    part = cause.part
    worse = int(part.points > 0)
    yield (
        f"The widest difference is in {group.cell_title(cell)}, where {'AB'[worse]} is behind. "
        f"{cause.sentence('its')}."
    )
    contestant = cells[cell][0][worse].contestant
    words = [
        "seatau-harness",
        "show",
        "--name",
        contestant.sweep,
        "--contestants",
        contestant.label,
    ]
    words += contestant.user.flags(sides[worse].users)
    words += ["--cells", f"{cell.scenario}/{cell.domain}/{cell.variant}"]
    words += ["--modes", part.failure.mode]
    if part.failure.tool:
        words += ["--tools", part.failure.place]
    yield f"To read them: {shlex.join(words)}"


def _bars(group: ComparisonGroup, cells: Groups) -> dict[str, dict[str, Sequence[GapPart]]]:
    found: dict[str, dict[str, Sequence[GapPart]]] = {}
    for cell, pairs in cells.items():
        row = f"{cell.domain} · {group.variant_title(cell.variant)}"
        found.setdefault(scenario_title(cell.scenario), {})[row] = parts_of(pairs, by_mode=True)
    return found


def _worse(group: ComparisonGroup, found: Mapping[CellId, Contrast]) -> Iterator[str]:
    for cell, one in found.items():
        if one.is_worse and one.p_holm is not None:
            size = f"{points(one.difference.value)} points, p (Holm) {p_value(one.p_holm)}"
            yield f"A is significantly worse in {group.cell_title(cell)}: {size}."


def _too_small(group: ComparisonGroup, *families: Mapping[CellId, Contrast]) -> Iterator[str]:
    """Object where no loss could be significant: if A is behind there, or that is everywhere."""
    rows = [(*row, fewest_tasks(len(family))) for family in families for row in family.items()]
    small = [(cell, one, needed) for cell, one, needed in rows if (one.tasks or 0) < needed]
    behind = [row for row in small if round(row[1].difference.value, 9) < 0]
    if named := behind or (small if len(small) == len(rows) else []):
        cell, one, needed = min(reversed(named), key=lambda row: row[1].difference.value)
        yield (
            f"Too few tasks to tell whether A is worse in {group.cell_title(cell)} "
            f"({points(one.difference.value)} points). It has {one.tasks or 0}, and even a loss of "
            f"every task is significant only with {needed}."
        )


def _unfit(sides: Mapping[str, Side]) -> Iterator[str]:
    """Why finding no loss would prove nothing."""
    for name, side in sides.items():
        counts = side.source.counts
        if counts.scored < counts.planned:
            yield f"The sweep of {name} is incomplete: {counts}."
        if total(side.runs).mixed_judges:
            yield f"{name} has verdicts of several judges."
        if cells := [str(run.cell) for run in side.runs if run.counts.unusable_user]:
            yield f"In {name}: {about_off_language(cells)}"


def _unlike(first: Side, second: Side, cells_compared: int) -> Iterator[str]:
    conditions: list[dict[str, Any]] = [first.conditions, second.conditions]
    speech = [side.source.speech(side.contestant.channel) for side in (first, second)]
    for own, heard, other in zip(conditions, speech, reversed(speech), strict=True):
        own |= {name: value for name, value in heard.items() if name in other}
    for name in conditions[0] | conditions[1]:
        a, b = (json.dumps(side.get(name), ensure_ascii=False) for side in conditions)
        if a != b:
            yield without_addresses(f"{name}: A has {a}, B has {b}.")
    if alone := len({run.cell for run in [*first.runs, *second.runs]}) - cells_compared:
        yield f"Cells left out, as only one side has scores there: {alone}."
    if unlike := sum(second.tasks.get(key, one) != one for key, one in first.tasks.items()):
        yield f"Tasks that are paired by id, though their texts differ: {unlike}."
