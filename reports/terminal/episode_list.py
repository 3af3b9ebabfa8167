"""Several episodes for a terminal, one a line, under the contestant and cell that they share."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from seatau_harness.reports.terminal.episode_notes import marked, why_not_passed
from seatau_harness.reports.terminal.episode_text import Hanging, text
from seatau_harness.results.episode import SHORT_ID, StoredEpisode


def render_list(
    episodes: Sequence[StoredEpisode], width: int, *, with_sweep: bool
) -> Iterator[RenderableType]:
    """The reason gives way first; a task's id is cut only if it would leave no room for one."""
    lengths = [text(one.task_id).cell_len for one in episodes]
    task_width = min(max([4, *lengths]), max(8, width - 56))
    id_width = max(len(one.episode_id[:SHORT_ID]) for one in episodes)
    result_width = max(6, *(len(_result(one)) for one in episodes))

    def line(episode: str, task: str, trial: str, result: Text, why: str) -> Text:
        name = text(task)
        name.truncate(task_width, overflow="ellipsis", pad=True)
        result.align("left", result_width)
        cells = [text(f"  {episode:<{id_width}}"), name, text(f"{trial:>5}"), result, text(why)]
        whole = Text("  ").join(cells)
        whole.rstrip()
        whole.truncate(width, overflow="ellipsis")
        return whole

    users = {one.user for one in episodes}

    def group_of(one: StoredEpisode) -> str:
        names = one.user.beside(marked(one.agent_label, one.agent_llm), users), str(one.plan.cell)
        return "  ".join([one.sweep.name, *names] if with_sweep else names)

    header = line("episode", "task", "trial", Text("reward"), "why")
    header.stylize("dim")
    yield header
    for group, members in groupby(episodes, key=group_of):
        yield Hanging("", text(group, "bold"))
        for one in members:
            result = text(_result(one), "green" if one.has_passed else "red")
            why = "; ".join(
                filter(None, [*one.warnings, "" if one.has_passed else why_not_passed(one)])
            )
            yield line(one.episode_id[:SHORT_ID], one.task_id, str(one.trial), result, why)


def _result(episode: StoredEpisode) -> str:
    return episode.status if episode.reward is None else f"{episode.reward:.3g}"
