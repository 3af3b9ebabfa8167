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
from seatau_harness.analysis.show import raw_reply
from seatau_harness.common.errors import InputError
from seatau_harness.common.process import collecting_rarely, python_child
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.reports.page.viewer.episodes import Written, write_episodes
from seatau_harness.reports.scores.observations import ReportedEpisode
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store

EPISODES_A_PROCESS = 4000  # fewer do not pay for starting one
MOST_PROCESSES = 4

Share = dict[str, list[Any]]  # the columns of each run's episodes, by the run's id
Seen = dict[str, Written]


@contextmanager
def reading(
    path: Path, sweep: Sweep, stored: Episodes, misfits: Set[str], folder: Path
) -> Iterator[Seen]:
    """The result is filled in when the block ends. Until then the caller can do other work."""
    runs = {run.id: [one.columns for one in some] for run, some in stored.items()}
    episodes = sum(map(len, runs.values()))
    count = min(MOST_PROCESSES, os.cpu_count() or 1, episodes // EPISODES_A_PROCESS)
    seen: Seen = {}
    with ExitStack() as stack:
        results: list[Callable[[], Seen]] = [lambda: _read(path, sweep, runs, misfits, folder)]
        if count > 1:
            shares = (dict(list(runs.items())[start::count]) for start in range(count))
            results = [
                stack.enter_context(_elsewhere(path, sweep, share, misfits, folder))
                for share in shares
            ]
        yield seen
        for result in results:
            seen |= result()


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


def _read(path: Path, sweep: Sweep, share: Share, misfits: Set[str], folder: Path) -> Seen:
    seen = {}
    with Store(path) as store:
        for run_id, some in share.items():
            episodes = (_reported(StoredEpisode(store, sweep, one), misfits) for one in some)
            seen[run_id] = write_episodes(run_id, episodes, folder)
    return seen


def _reported(episode: StoredEpisode, misfits: Set[str]) -> ReportedEpisode:
    plan, context = episode.plan, episode.context
    is_misfit = plan.episode_id in misfits
    if episode.status == "pending":
        return ReportedEpisode(plan.episode_id, plan.task_id, plan.trial, episode.status)
    return ReportedEpisode(
        plan.episode_id,
        plan.task_id,
        plan.trial,
        episode.status,
        reward=episode.reward,
        unjudged=not episode.score.rescored.nl_assertions,
        termination=episode.termination_reason,
        stop_token=episode.stop_token,
        early_stop=bool(episode.early_stop),
        fault=episode.fault,
        raw_reply=raw_reply(episode),
        failure=episode.failure,
        warnings=episode.warnings,
        redone=_redone(episode),
        scenario="" if is_misfit else render_scenario(episode.task),
        is_misfit=is_misfit,
        has_greeting=episode.is_greeted,
        messages=episode.messages,
        labels=[label for label in episode.score.labels if label.turn_idx < len(episode.messages)],
        expected_labels={"agent": context.agent_labels, "user": context.user_labels},
        checks=episode.checks,
        differences=episode.score.differences,
        reviews={review.kind: (review.review_llm, review.body) for review in episode.reviews},
    )


def _redone(episode: StoredEpisode) -> str:
    if not episode.redone:
        return ""
    first = (
        "had no reward" if episode.first_reward is None else f"scored {episode.first_reward:.3g}"
    )
    why = ", because of its outcome" if episode.redone_by_outcome else ""
    return f"This episode was redone{why}. Its first attempt {first}."


def _serve() -> None:
    job = pickle.load(sys.stdin.buffer)
    try:
        with collecting_rarely():
            pickle.dump(_read(*job), sys.stdout.buffer)
    except (InputError, OSError) as error:
        pickle.dump(error, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
