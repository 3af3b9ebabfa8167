"""What `show` prints: one episode whole, or a list when several match."""

import json
import shutil
from collections.abc import Iterator

from rich.console import Group

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.terminal import plain, plain_console
from seatau_harness.common.wording import counted
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.reports.terminal.episode import render_episode
from seatau_harness.reports.terminal.episode_list import render_list
from seatau_harness.results.cautions import cautions
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.results.unanswerable import no_match
from seatau_harness.settings.episodes import ShowSettings

MOST_LISTED = 50
PIPED_WIDTH = 200


def show(settings: ShowSettings) -> None:
    console = plain_console()
    with Results(settings.store, settings) as results:
        sweeps = results.sweeps()
        found = [episode for sweep in sweeps for episode in results.episodes(sweep)]
        is_whole = len(found) == 1 or settings.each or len(found) == len(settings.episodes)
        if settings.as_task:
            print(_as_task(found, is_json=settings.json), end="")
        elif settings.json:
            found.sort(key=lambda episode: episode.order)
            print(json.dumps([episode_json(one, whole=is_whole) for one in found], indent=2))
        elif not found:
            console.print(plain(no_match(results, settings)))
        elif is_whole:
            for episode in found:
                if episode is not found[0]:
                    console.print()
                console.print(_rendered(episode, settings.long))
        else:
            found.sort(key=lambda episode: episode.order)
            shown = found if settings.limit or settings.long else found[:MOST_LISTED]
            width = shutil.get_terminal_size((PIPED_WIDTH, 0)).columns
            lines = render_list(shown, width, with_sweep=len(sweeps) > 1)
            plain_console(width=width).print(Group(*lines, ""))
            for line in cautions(results, *sweeps):
                console.print(plain(line, "yellow"))
            console.print(_footer(len(shown), len(found)))


def episode_json(episode: StoredEpisode, *, whole: bool) -> Json:
    """Return an episode's row of the exported `episodes` table and, if `whole`, its texts."""
    from seatau_harness.results.tables.schemas import SCHEMAS

    fields = {name: getattr(episode.columns, name) for name in SCHEMAS["episodes"].names}
    if whole:
        fields["messages"] = [one.to_json(turn) for turn, one in enumerate(episode.messages)]
        fields["checks"] = [check._asdict() for check in episode.checks]
        fields["differences"] = episode.score.differences
        fields["reviews"] = [review._asdict() for review in episode.reviews]
    return fields


def _as_task(found: list[StoredEpisode], *, is_json: bool) -> str:
    """Return the one episode as a list of one task. This alone needs the sweep's pack."""
    from seatau_harness.common import yaml_text
    from seatau_harness.localization.cells.task_draft import draft_task
    from seatau_harness.scoring.stored import cell_of
    from seatau_harness.studies.sweep_pack import pack_of

    if len(found) != 1:
        raise InputError(f"--as-task takes one episode, and {len(found):,} match. Give its id.")
    [episode] = found
    if not episode.termination_reason:
        raise InputError("That episode has no finished conversation to make a task of.")
    cell = cell_of(episode, pack_of(episode.sweep))
    tasks = [draft_task(cell, episode.task, episode.messages)]
    return f"{json.dumps(tasks, indent=2)}\n" if is_json else yaml_text.dump(tasks)


def _footer(shown: int, found: int) -> str:
    advice = "`seatau-harness show EPISODE` prints one, and --each all of them."
    if shown == found:
        return f"{counted(found, 'episode')}. {advice}"
    return f"{shown:,} of {found:,} episodes; --long lists all.\n{advice}"


def _rendered(episode: StoredEpisode, long: bool) -> Group:
    scenario = render_scenario(episode.task)
    return Group(*render_episode(episode, scenario, list(_protocol_notes(episode)), long=long))


def _protocol_notes(episode: StoredEpisode) -> Iterator[str]:
    is_translated = not {"tools", "tool_mix"}.isdisjoint(episode.context.components)
    has_miss = any(
        check.component == "ACTION" and check.wrong_arguments for check in episode.checks
    )
    if is_translated and has_miss and not Repairs.of(episode.sweep.protocol).canonical_actions:
        yield "ACTION checks read arguments as written: a translated value misses, even if it ran."
