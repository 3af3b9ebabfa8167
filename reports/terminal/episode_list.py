"""Several episodes for a terminal, one a line, under the contestant and cell that they share."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from seatau_harness.reports.terminal.episode_text import Hanging, text


class Listed(NamedTuple):
    group: str
    episode_id: str
    task_id: str
    trial: int
    result: str  # the reward, or the status if there is none
    has_passed: bool
    why: str


def render_list(rows: Sequence[Listed], width: int) -> Iterator[RenderableType]:
    """The reason gives way first; a task's id is cut only if it would leave no room for one."""
    lengths = [text(row.task_id).cell_len for row in rows]
    task_width = min(max([4, *lengths]), max(8, width - 56))
    id_width = max(len(row.episode_id) for row in rows)
    result_width = max(6, *(len(row.result) for row in rows))

    def line(episode: str, task: str, trial: str, result: Text, why: str) -> Text:
        name = text(task)
        name.truncate(task_width, overflow="ellipsis", pad=True)
        result.align("left", result_width)
        cells = [text(f"  {episode:<{id_width}}"), name, text(f"{trial:>5}"), result, text(why)]
        whole = Text("  ").join(cells)
        whole.rstrip()
        whole.truncate(width, overflow="ellipsis")
        return whole

    header = line("episode", "task", "trial", Text("reward"), "why")
    header.stylize("dim")
    yield header
    for group, members in groupby(rows, key=lambda row: row.group):
        yield Hanging("", text(group, "bold"))
        for row in members:
            result = text(row.result, "green" if row.has_passed else "red")
            yield line(row.episode_id, row.task_id, str(row.trial), result, row.why)
