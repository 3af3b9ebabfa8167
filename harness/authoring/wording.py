"""What `translate` and `annotate` print. Text from packs, workbooks and models stays text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from seatau_harness.common.text import printable

MOST_LISTED = 20


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def listed(title: str, lines: Sequence[str], most: int | None = MOST_LISTED) -> str:
    shown = [f"  {line}".replace("\n", "\n  ") for line in lines[:most]]
    more = [f"  and {len(lines) - len(shown):,} more"] if len(lines) > len(shown) else []
    return "\n".join([title, *shown, *more])


def print_table(header: Sequence[str], rows: Iterable[Sequence[str | int]]) -> None:
    table = Table(header[0], box=box.SIMPLE_HEAD, pad_edge=False)
    for title in header[1:]:
        table.add_column(title, justify="right")
    for row in rows:
        table.add_row(*(Text(f"{v:,}" if isinstance(v, int) else printable(v)) for v in row))
    Console(highlight=False).print(table)
