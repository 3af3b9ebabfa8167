"""Plays and scores episodes. The same runner serves a single process, a worker and a Ray actor."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from seatau_harness.agents.players import Players
from seatau_harness.common.cell_id import CellId
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.language import LanguageDetector
from seatau_harness.metrics.score import Fault
from seatau_harness.metrics.warnings import find_warnings
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.scheduler.plan import rules_of
from seatau_harness.scheduler.roles import ModelRoles
from seatau_harness.scoring.episode import Judge, fault_of, score_episode
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.rows import score_row, transcript_row
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.values import Status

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
    warnings: Sequence[str] = ()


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
        self._outside = Players(settings, client.coordinator)

    async def run(self, job: Job) -> Result:
        """Whatever goes wrong in an episode, even in a plug-in, ends that one alone."""
        episode = job.episode
        cell = self._cells[episode.cell]
        task = cell.task(episode.task_id)
        journal = Journal(
            self._client,
            episode.sweep,
            episode.identity,
            job.calls,
            priority=job.priority,
            agent_redraws=self._settings.model_fault_retries,
        )
        played, fault, warnings = job.transcript, None, list[str]()
        try:
            if played is None:
                played, fault, warnings = await self._play(episode, cell, task, journal)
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
            warnings=warnings,
        )

    async def _play(
        self, episode: Planned, cell: Cell, task: Task, journal: Journal
    ) -> tuple[Transcript | None, Fault | None, list[str]]:
        agent = self._roles.agents[episode.agent_label]
        routes = {"agent": agent.route, "user": self._roles.user}
        started = time.time()
        dialogue: Dialogue | None = None
        termination = None

        def begin() -> Dialogue:
            nonlocal dialogue
            journal.replies.clear()
            strategy = None if agent.is_outside else agent.strategy
            dialogue = Dialogue(
                cell, task, agent=strategy, user=episode.user_strategy, rules=self._rules
            )
            return dialogue

        async def converse(dialogue: Dialogue) -> Fault | None:
            return await self._roles.services.converse(journal, dialogue, routes, episode.seed)

        try:
            if agent.is_outside:
                fault = await self._outside.play(
                    agent.route, agent.function, episode, journal, begin, converse
                )
            else:
                fault = await converse(begin())
            termination = dialogue.conversation.termination if dialogue else None
        except Stopped:
            raise
        except Exception as error:
            fault = fault_of(error)
        messages = dialogue.conversation.messages if dialogue else []
        warnings = find_warnings(task, messages, termination, journal.replies, agent.strategy)
        row = transcript_row(
            episode.episode_id,
            messages,
            termination,
            fault=fault,
            started_at=started,
            duration=time.time() - started,
            warnings=warnings,
        )
        self._client.coordinator.write([row])
        return (messages, termination) if termination else None, fault, warnings

    async def _score(
        self, episode: Planned, cell: Cell, task: Task, played: Transcript, journal: Journal
    ) -> Result:
        route = self._roles.judge
        judge = None if self._settings.defer_judge else Judge(route.model, journal.asker(route))
        try:
            score = await score_episode(cell, task, *played, judge=judge, detector=self._detector)
        except Stopped:
            return Result("unscored")
        self._client.coordinator.write([score_row(episode.episode_id, score)])
        return (
            Result("scored", score.reward) if score.info else Result("unscored", None, score.fault)
        )
