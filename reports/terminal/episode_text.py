"""The pieces of an episode's page. All text enters through `text`, so none is markup or a code."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from rich.console import Console, ConsoleOptions
from rich.rule import Rule
from rich.text import Text

from seatau_harness.common.text import printable
from seatau_harness.metrics.diagnosis.explain import brief

T = TypeVar("T")
NARROWEST = 10


def text(content: str, style: str = "") -> Text:
    made = Text()
    made.append(printable(content), style)  # as a span, so that what is added to it stays plain
    return made


def heading(title: str, style: str = "bold") -> Rule:
    return Rule(text(title, style), align="left", style="dim")


def facts(named: Mapping[str, str]) -> Iterator["Hanging"]:
    width = max(map(len, named)) + 2
    for name, value in named.items():
        yield Hanging(text(f"{name:<{width}}", "dim"), text(value))


@dataclass(frozen=True)
class Hanging:
    """A body wrapped beside its label. No line of it can start where a label or a heading would."""

    label: Text | str
    body: Text

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        label = Text(self.label) if isinstance(self.label, str) else self.label
        width = max(NARROWEST, options.max_width - label.cell_len)
        for number, line in enumerate(self.body.wrap(console, width, overflow="fold", tab_size=4)):
            whole = (Text(" " * label.cell_len) if number else label) + line
            whole.rstrip()
            yield whole


@dataclass
class Cutter:
    """Cuts long things short unless it is off, and remembers whether it did."""

    is_off: bool
    has_cut: bool = False

    def __call__(self, content: str, longest: int) -> str:
        return f"{content[:longest]}…" if self._cuts(len(content), longest) else content

    def value(self, value: Any, longest: int) -> str:
        return self(brief(value, sys.maxsize), longest)

    def items(self, items: Sequence[T], most: int) -> Sequence[T]:
        return items[:most] if self._cuts(len(items), most) else items

    def _cuts(self, length: int, limit: int) -> bool:
        cuts = length > limit and not self.is_off
        self.has_cut |= cuts
        return cuts
