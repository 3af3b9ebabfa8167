"""A table, and its forms. CSV has fractions and ids; people get percentages and names.

A contestant or a count in a row brings its provenance with it, so that no form can lose the mark
of a simulated or an incomplete score.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from seatau_harness.common.text import inert, printable
from seatau_harness.metrics.statistics import Estimate
from seatau_harness.reports.results import Counts, Entry

Row = dict[str, Any]
NOTHING = "–"
BRACKETS = " Brackets hold 95% intervals that resample tasks."

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or a row's end would take it for an argument
    "*": "{*}",
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
    "ρ": r"$\rho$",
    "³": "$^3$",
    "\n": " ",
}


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


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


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
        return self.show in (percent, points, decimal, whole, dollars, p_value)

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
        incomplete = isinstance(value, Counts) and not value.complete
        return Shown(printable(self.show(value)), warning=incomplete)


MODEL = Column("model", "Contestant")
EPISODES = Column("episodes", "Episodes")


@dataclass
class Table:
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

    def csv(self) -> str:
        rows = [self._fields(row) for row in self.rows or [{}]]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(map(_csv_value, row.values()) for row in rows if self.rows)
        return text.getvalue()

    def latex(self, caveats: Iterable[str] = ()) -> str:
        def line(cells: Iterable[str]) -> str:
            return " & ".join(cells) + r" \\"

        def cell(shown: Shown) -> str:
            interval = rf" {{\scriptsize {_escaped(shown.interval)}}}" if shown.interval else ""
            return _escaped(shown.text) + interval

        columns = self.visible
        alignment = "".join("r" if column.numeric else "l" for column in columns)
        caption = _escaped(" ".join([f"{self.title}.", self.note, *caveats]))
        lines = [
            r"% Needs \usepackage{booktabs,longtable}.",
            rf"{{\footnotesize\setlength{{\tabcolsep}}{{4pt}}\begin{{longtable}}{{{alignment}}}",
            rf"\caption{{{caption}}}\label{{tab:{self.name}}} \\",
            r"\toprule",
            *(header := [line(_escaped(column.heading) for column in columns), r"\midrule"]),
            r"\endfirsthead \toprule",
            *header,
            r"\endhead",
            *(line(map(cell, row)) for row in self.shown()),
            r"\bottomrule",
            r"\end{longtable}}",
        ]
        return "\n".join(lines) + "\n"

    def _fields(self, row: Row) -> Row:
        fields: Row = {}
        last: Row = {}
        for column in self.columns:
            key, value = column.key, row.get(column.key)
            if isinstance(value, Counts):
                known = not value.unknown
                counts = ("planned", "scored", "failed", "unscored", "pending")
                last |= {name: getattr(value, name) if known else None for name in counts}
                last["complete"] = value.complete if known or value.uneven else None
            elif isinstance(value, Entry):
                fields[key] = value.label
                prefix = "" if key in ("model", "agent_label") else f"{key}_"
                facts = ("sweep", "protocol", "user_strategy", "simulated")
                last |= {prefix + name: getattr(value, name) for name in facts}
            elif column.interval:
                fields[key], low, high = value or (None, None, None)
                prefix = key.removesuffix("estimate") if key.endswith("estimate") else f"{key}_"
                last |= {f"{prefix}ci_low": low, f"{prefix}ci_high": high}
            else:
                fields[key] = value
        return fields | last


def _csv_value(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return float(f"{value:.6g}") if 1e-12 < abs(value) < 1e-3 else round(value, 6) + 0.0
    return printable(inert(value)) if isinstance(value, str) else value


def _escaped(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in text)
    return re.sub(r"pass\\textasciicircum\{\}(\d)", r"pass$^\1$", escaped)
