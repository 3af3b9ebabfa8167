"""Reading every stored transcript once, into a run's counts and the viewer's files.

This is most of a large report's time, so a large sweep is shared among processes. They run this
module, and not `multiprocessing`, which would run the caller's own script again in each of them.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryFile

from seatau_harness.common.errors import InputError
from seatau_harness.common.process import collecting_rarely
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.scenario_text import render_scenario
from seatau_harness.metrics.explain import explain
from seatau_harness.reports.observations import Observations, ReportedEpisode
from seatau_harness.reports.viewer import write_episodes
from seatau_harness.store.records import Episode
from seatau_harness.store.store import Store

EPISODES_A_PROCESS = 4000  # fewer do not pay for starting one
MOST_PROCESSES = 4

Share = dict[int, list[Episode]]  # by the run's number
Seen = dict[int, Observations]


@contextmanager
def reading(path: Path, runs: Share, folder: Path) -> Iterator[Seen]:
    """The result is filled in when the block ends. Until then the caller can do other work."""
    episodes = sum(map(len, runs.values()))
    count = min(MOST_PROCESSES, os.cpu_count() or 1, episodes // EPISODES_A_PROCESS)
    seen: Seen = {}
    with ExitStack() as stack:
        results: list[Callable[[], Seen]] = [lambda: _read(path, runs, folder)]
        if count > 1:
            shares = (dict(list(runs.items())[start::count]) for start in range(count))
            results = [stack.enter_context(_elsewhere(path, share, folder)) for share in shares]
        yield seen
        for result in results:
            seen |= result()


@contextmanager
def _elsewhere(path: Path, share: Share, folder: Path) -> Iterator[Callable[[], Seen]]:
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
        pickle.dump((path, share, folder), job)
        job.seek(0)
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        imports = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        with subprocess.Popen(command, stdin=job, stdout=pipe, stderr=pipe, env=imports) as process:
            try:
                yield result
            finally:
                process.kill()


def _read(path: Path, share: Share, folder: Path) -> Seen:
    with Store(path) as store:
        played = _Reader(store).played
        return {n: write_episodes(n, map(played, some), folder) for n, some in share.items()}


class _Reader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._task = lru_cache(maxsize=4096)(self._read_task)
        self._labels = cache(self._read_labels)

    def played(self, episode: Episode) -> ReportedEpisode:
        plan, store = episode.plan, self._store
        if episode.status == "pending":
            return ReportedEpisode(plan.episode_id, plan.task_id, plan.trial, episode.status)
        messages = store.messages(plan.episode_id)
        reward_info, differences, labels = store.assessment(plan.episode_id)
        rescored = ((reward_info or {}).get("info") or {}).get("rescored") or {}
        scenario, has_history = self._task(plan.task_digest)
        opens = bool(messages) and messages[0].role == "assistant" and not messages[0].tool_calls
        return ReportedEpisode(
            plan.episode_id,
            plan.task_id,
            plan.trial,
            episode.status,
            reward=episode.reward,
            unjudged=rescored.get("nl_assertions") is False,
            termination=episode.termination_reason,
            stop_token=episode.stop_token,
            early_stop=episode.early_stop,
            fault=episode.fault,
            scenario=scenario,
            has_greeting=opens and plan.user_strategy is not None and not has_history,
            messages=messages,
            labels=[label for label in labels if label[0] < len(messages)],
            expected_labels=self._labels(plan.context_digest),
            checks=explain(reward_info, differences, messages),
            differences=differences,
            reviews={
                review.kind: (review.review_llm, review.body)
                for review in store.reviews(plan.episode_id)
            },
        )

    def _read_task(self, digest: str) -> tuple[str, bool]:
        task = Task.model_validate(self._store.document(digest))
        return render_scenario(task), bool(task.history)

    def _read_labels(self, digest: str) -> dict[str, list[str]]:
        context = self._store.context(digest)
        return {"agent": context.agent_labels, "user": context.user_labels}


def _serve() -> None:
    job = pickle.load(sys.stdin.buffer)
    try:
        with collecting_rarely():
            pickle.dump(_read(*job), sys.stdout.buffer)
    except (InputError, OSError) as error:
        pickle.dump(error, sys.stdout.buffer)


if __name__ == "__main__":
    _serve()
