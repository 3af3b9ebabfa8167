"""Plays and scores episodes. The same runner serves a single process, a worker and a Ray actor."""

import time
import traceback
from collections.abc import Mapping
from typing import NamedTuple

from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cell import Cell, CellId
from seatau_harness.metrics.language import LanguageDetector
from seatau_harness.providers.client import Client
from seatau_harness.providers.coordinator import Unanswered
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.rate_limiter import Stopped
from seatau_harness.scheduler.plan import cell_of, rules_of
from seatau_harness.scheduler.roles import ModelRoles
from seatau_harness.scoring.episode import assess
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.records import Assessment, Call, Fault, Planned, Status
from seatau_harness.store.rows import score_row, transcript_row

Transcript = tuple[list[Message], Termination]


class Job(NamedTuple):
    """An episode, with all that the store holds of it: a runner never reads the store."""

    episode: Planned
    priority: int
    calls: list[Call]
    transcript: Transcript | None  # if only the scoring is left


class Result(NamedTuple):
    status: Status
    reward: float | None = None
    fault: Fault | None = None
    calls: int = 0  # paid for in this run
    cost: float = 0.0
    reused: int = 0


class Runner:
    def __init__(
        self,
        settings: SweepSettings,
        roles: ModelRoles,
        cells: Mapping[CellId, Cell],
        detector: LanguageDetector | None,
        client: Client,
    ) -> None:
        self._settings, self._roles, self._cells = settings, roles, cells
        self._detector, self._client = detector, client
        self._rules = rules_of(settings)

    async def run(self, job: Job) -> Result:
        """Whatever goes wrong in an episode, even in a plug-in, ends that one alone."""
        episode = job.episode
        cell = self._cells[cell_of(episode)]
        task = cell.task(episode.task_id)
        journal = Journal(
            self._client,
            episode.sweep,
            episode.identity,
            job.calls,
            priority=job.priority,
            agent_redraws=self._settings.model_fault_retries,
        )
        played, fault = job.transcript, None
        try:
            if played is None:
                played, fault = await self._play(episode, cell, task, journal)
        except Stopped:
            result = Result("pending")
        else:
            result = (
                await self._score(episode, cell, task, played, journal)
                if played
                else Result("failed")
            )
        return result._replace(
            fault=result.fault or fault,
            calls=journal.paid_calls,
            cost=journal.cost,
            reused=journal.reused,
        )

    async def _play(
        self, episode: Planned, cell: Cell, task: Task, journal: Journal
    ) -> tuple[Transcript | None, Fault | None]:
        routes = {"agent": self._roles.agents[episode.agent_label].route, "user": self._roles.user}
        started = time.time()
        messages: list[Message] = []
        termination = None
        try:
            agent, user = episode.agent_strategy, episode.user_strategy
            dialogue = Dialogue(cell, task, agent=agent, user=user, rules=self._rules)
            messages = dialogue.conversation.messages
            fault = await journal.converse(dialogue, routes, episode.seed)
            termination = dialogue.conversation.termination
        except Stopped:
            raise
        except Unanswered as error:
            fault = error.fault
        except Exception as error:
            fault = _crash(error)
        row = transcript_row(
            episode.episode_id,
            messages,
            termination,
            fault=fault,
            started_at=started,
            duration=time.time() - started,
        )
        self._client.coordinator.write([row])
        return (messages, termination) if termination else None, fault

    async def _score(
        self, episode: Planned, cell: Cell, task: Task, played: Transcript, journal: Journal
    ) -> Result:
        judge = self._roles.judge
        try:
            row, reward, fault = await assess(
                episode.episode_id,
                cell,
                task,
                *played,
                ask=None if self._settings.defer_judge else journal.asker(judge),
                judge_llm=judge.model,
                detector=self._detector,
            )
        except Stopped:
            return Result("unscored")
        except Exception as error:
            reward, fault = None, _crash(error)
            row = score_row(episode.episode_id, Assessment(None, [], []), fault=fault)
        self._client.coordinator.write([row])
        return Result("unscored" if reward is None else "scored", reward, fault)


def _crash(error: Exception) -> Fault:
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{place.filename.rpartition('/')[2]}, line {place.lineno}"
    return Fault("exception", None, f"{type(error).__name__}: {error} ({where})")
