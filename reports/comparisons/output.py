"""Comparisons as files, and as JSON."""

import json
from collections.abc import Sequence
from pathlib import Path

from seatau_harness.common.jsontext import Json
from seatau_harness.reports.comparisons.sides import Comparison
from seatau_harness.reports.folder import write_text
from seatau_harness.reports.tables.latex import latex


def write_comparisons(comparisons: Sequence[Comparison], out: Path) -> None:
    for number, comparison in enumerate(comparisons, 1):
        suffix = f"_{number}" if len(comparisons) > 1 else ""
        for table in comparison.tables:
            write_text(out / f"{table.name}{suffix}.csv", table.csv())
            if table.printed and table.rows:
                text = latex(table, [*comparison.heading, *comparison.caveats])
                write_text(out / f"{table.name}{suffix}.tex", text)
        _draw(comparison, out / f"compare_modes{suffix}")


def as_json(comparisons: Sequence[Comparison], *, is_gate: bool) -> str:
    """Tables have the columns of their CSV files."""

    def fields(one: Comparison) -> Json:
        gate = {"passed": not one.objections, "objections": one.objections} if is_gate else None
        return {
            "sides": one.heading,
            "caveats": one.caveats,
            "tables": {table.name: table.records() for table in one.tables},
            "explanation": one.explanation,
            "differences": one.differences,
            "gate": gate,
        }

    return json.dumps(list(map(fields, comparisons)), indent=2)


def _draw(comparison: Comparison, path: Path) -> None:
    # matplotlib is slow to import, and most comparisons are only printed.
    from seatau_harness.reports.figures.breakdown import stacked_bars
    from seatau_harness.reports.figures.canvas import house_style, label, save

    if group := comparison.group:
        first, second = (label(str(run.contestant)) for run in (group.runs[0], group.runs[-1]))
        if first == second:
            first, second = (label(run.contestant.sweep) for run in (group.runs[0], group.runs[-1]))
        with house_style(group):
            if figure := stacked_bars(
                comparison.bars, f"pass^1 of {first}\nminus {second} (points)"
            ):
                save(figure, group, path)
