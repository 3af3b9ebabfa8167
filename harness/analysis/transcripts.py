"""Reading every stored transcript once, into a run's counts and the viewer's files.

This is most of a large report's time, so a large sweep is shared among processes.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from seatau_harness.analysis.gather import Episodes
from seatau_harness.common.errors import InputError
from seatau_harness.common.process import collecting_rarely, python_child
from seatau_harness.common.user_profile import PLAIN
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.reports.kept import ReportFolder
from seatau_harness.reports.page.viewer.episodes import WrittenRun, write_episodes
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

EPISODES_A_PROCESS = 4000  # fewer do not pay for starting one
MOST_PROCESSES = 4

Share = dict[str, list[Any]]  # the columns of each run's episodes, by the run's id
Seen = dict[str, WrittenRun]


@contextmanager
def reading(
    path: Path, sweep: Sweep, stored: Episodes, misfits: Set[str], folder: ReportFolder
) -> Iterator[Seen]:
    """Read the runs that have changed since the last report, and reuse the others.

    The result is filled in when the block ends. Until then the caller can do other work.
    """
    seen: Seen = {}
    parts, changed = {}, {}
    with_style = any(run.contestant.persona != PLAIN for run in stored)
    for run, some in stored.items():
        rows = [one.columns for one in some]
        stamps = [(row.episode_id, row.stamp, row.task_digest, row.context_digest) for row in rows]
        parts[run.id] = folder.part(
            "run", run.id, stamps, some[0].episode_id in misfits, with_style
        )
        if kept := parts[run.id].reuse():
            seen[run.id] = WrittenRun.from_json(kept)
        else:
            changed[run.id] = rows
    episodes = sum(map(len, changed.values()))
    count = min(MOST_PROCESSES, os.cpu_count() or 1, episodes // EPISODES_A_PROCESS)
    with ExitStack() as stack:
        results: list[Callable[[], Seen]] = [
            lambda: _read(path, sweep, changed, misfits, folder.new, with_style)
        ]
        if count > 1:
            shares = (dict(list(changed.items())[start::count]) for start in range(count))
            results = [
                stack.enter_context(_elsewhere(path, sweep, share, misfits, folder.new, with_style))
                for share in shares
            ]
        yield seen
        for result in results:
            for run_id, written in result().items():
                parts[run_id].keep(written.to_json(), written.files(folder.new))
                seen[run_id] = written


@contextmanager
def _elsewhere(*arguments: object) -> Iterator[Callable[[], Seen]]:
    def result() -> Seen:
        output, complaint = process.communicate()
        if process.returncode:
            reason = complaint.decode(errors="replace").strip() or f"status {process.returncode}"
            raise ChildProcessError(f"A process that read transcripts has ended: {reason}")
        found: Seen | Exception = pickle.loads(output)
        if isinstance(found, Exception):
            raise found
        return found

    with TemporaryFile() as job:
        pickle.dump(arguments, job)
        job.seek(0)
        (command, imports), pipe = python_child(__name__), subprocess.PIPE
        with subprocess.Popen(command, stdin=job, stdout=pipe, stderr=pipe, env=imports) as process:
            try:
                yield result
            finally:
                process.kill()


def _read(
    path: Path, sweep: Sweep, share: Share, misfits: Set[str], folder: Path, with_style: bool
) -> Seen:
    seen = {}
    scenarios: dict[str, str] = {}

    def scenario_of(episode: StoredEpisode) -> str:
        if episode.task_digest not in scenarios:
            scenarios[episode.task_digest] = render_scenario(episode.task)
        return scenarios[episode.task_digest]

    with Store(path) as store:
        for run_id, some in share.items():
            episodes = [StoredEpisode(store, sweep, one) for one in some]
            is_misfit = episodes[0].episode_id in misfits
            seen[run_id] = write_episodes(
                run_id, episodes, scenario_of, folder, is_misfit=is_misfit, with_style=with_style
            )
    return seen


def _serve() -> None:
    job = pickle.load(sys.stdin.buffer)
    try:
        with collecting_rarely():
            pickle.dump(_read(*job), sys.stdout.buffer)
    except (InputError, OSError) as error:
        pickle.dump(error, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
