"""A table, and its forms. CSV has fractions and ids; people get percentages and names.

A contestant or a count in a row brings its provenance with it, so that no form can lose the mark
of a simulated or an incomplete score.
"""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from seatau_harness.common.text import inert, printable
from seatau_harness.metrics.stats.statistics import Estimate
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.runs import PROVENANCE, Contestant

Row = dict[str, Any]
NOTHING = "–"
FLAG = "†"
BRACKETS = " Brackets hold 95% intervals over tasks."


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def points(difference: float) -> str:
    text = f"{100 * difference:+.1f}"
    return "0.0" if text[1:] == "0.0" else text.replace("-", "−")


def decimal(number: float) -> str:
    return f"{number:.3f}".replace("-", "−")


def whole(number: float) -> str:
    return f"{number:,.0f}"


def dollars(cost: float) -> str:
    return f"${cost:,.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def seconds(time: float) -> str:
    return f"{time:.2f} s" if time < 10 else f"{time:,.1f} s"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


class Flagged(float):
    """A number with a caveat, in a row that has others without."""


class Shown(NamedTuple):
    text: str
    interval: str = ""
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


class Column(NamedTuple):
    key: str
    heading: str = ""  # with none, it is in the CSV file only
    show: Callable[[Any], str] = str
    interval: bool = False  # its values are estimates

    @property
    def numeric(self) -> bool:
        return self.show in (percent, points, decimal, whole, dollars, seconds, times, p_value)

    def shown(self, value: Any) -> Shown:
        if value is None:
            return Shown(NOTHING)
        if isinstance(value, Estimate):
            ends = (
                f"[{self.show(value.low)}, {self.show(value.high)}]"
                if value.high is not None
                else ""
            )
            return Shown(self.show(value.value), ends)
        if isinstance(value, Flagged):
            return Shown(self.show(value) + FLAG, warning=True)
        has_caveat = isinstance(value, Counts) and not value.is_sound
        return Shown(printable(self.show(value)), warning=has_caveat)


MODEL = Column("model", "Contestant")
EPISODES = Column("episodes", "Episodes")


@dataclass
class ReportTable:
    name: str  # of its files
    title: str
    note: str
    columns: Sequence[Column]
    rows: list[Row]
    printed: bool = True  # False if it is too long for anything but CSV

    def __post_init__(self) -> None:
        values = (value for row in self.rows for value in row.values())
        if not any(isinstance(value, Estimate) and value.high is not None for value in values):
            self.note = self.note.replace(BRACKETS, "")  # a table of cells has no tasks to resample

    @property
    def visible(self) -> list[Column]:
        """The columns for people: those with a heading and with something in them."""
        headed = (column for column in self.columns if column.heading)
        return [one for one in headed if any(row.get(one.key) is not None for row in self.rows)]

    def shown(self) -> list[list[Shown]]:
        columns = self.visible
        return [[column.shown(row.get(column.key)) for column in columns] for row in self.rows]

    def records(self) -> list[Row]:
        """The rows as programs read them."""
        return [self._fields(row) for row in self.rows]

    def csv(self) -> str:
        rows = self.records()
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(rows[0] if rows else self._fields({}))
        writer.writerows(map(_csv_value, row.values()) for row in rows)
        return text.getvalue()

    def _fields(self, row: Row) -> Row:
        fields: Row = {}
        last: Row = {}
        for column in self.columns:
            key, value = column.key, row.get(column.key)
            if isinstance(value, Contestant):
                fields[key] = value.label
                prefix = "" if key in ("model", "agent_label") else f"{key}_"
                last |= {prefix + name: getattr(value, name) for name in PROVENANCE}
            elif column.interval:
                fields[key], low, high = value or (None, None, None)
                prefix = key.removesuffix("estimate") if key.endswith("estimate") else f"{key}_"
                last |= {f"{prefix}ci_low": low, f"{prefix}ci_high": high}
            elif not isinstance(value, Counts):
                fields[key] = value
        for value in row.values():  # whether or not a column shows them
            if isinstance(value, Counts):
                last |= value.fields()
        return fields | last


class Grid(ReportTable):
    """A table for a paper: a group and a name, and then one number in each column."""


@lru_cache(1024, typed=True)  # a table repeats its labels in row after row
def _csv_value(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return float(f"{value:.6g}") if 1e-12 < abs(value) < 1e-3 else round(value, 6) + 0.0
    return printable(inert(value)) if isinstance(value, str) else value
