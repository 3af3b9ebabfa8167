"""Plays and scores episodes. The same runner serves a single process, a worker and a Ray actor."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from seatau_harness.agents.faults import APOLOGY, is_held
from seatau_harness.agents.players import Players
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.diagnosis.warnings import find_warnings
from seatau_harness.metrics.languages.language import LanguageDetector
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.metrics.speech.ticks import Timeline, transcript_of
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.client import Client
from seatau_harness.providers.journal import Journal
from seatau_harness.scheduler.planning.plan import rules_of
from seatau_harness.scheduler.planning.roles import ModelRoles
from seatau_harness.scoring.episode import Judge, fault_of, score_episode
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.rows import Row, score_row, transcript_row
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.values import Status

Transcript = tuple[list[Message], Termination]
HEALTH_CHECK = "health check"  # begins the identity of an episode that is only tried out


class Job(NamedTuple):
    """An episode, with all that the store holds of it: a runner never reads the store."""

    episode: Planned
    priority: int
    calls: list[Call]
    transcript: Transcript | None  # if only the scoring is left

    @property
    def key(self) -> str:
        """Tells an episode from its health check, which may be live at the same time."""
        return f"{self.episode.episode_id} {self.episode.identity}"


class Result(NamedTuple):
    status: Status
    reward: float | None = None
    fault: Fault | None = None
    calls: int = 0  # paid for in this run
    cost: float = 0.0
    reused: int = 0
    warnings: Sequence[str] = ()
    held_rows: Sequence[Row] = ()  # of an own agent's failure, which its referee may store
    since_last_move: float | None = None  # seconds since an own agent was last asked for one
    crowded: str | None = None  # as in `Telephone`


RunJob = Callable[[Job], Awaitable[Result]]


class Playthrough(NamedTuple):
    transcript: Transcript | None  # None unless the conversation came to an end
    rows: Sequence[Row] = ()
    fault: Fault | None = None
    warnings: Sequence[str] = ()
    last_asked: float | None = None  # as in `Played`; None for a model
    crowded: str | None = None


class Runner:
    def __init__(
        self,
        settings: SweepSettings,
        roles: ModelRoles,
        cells: Mapping[CellId, Cell],
        detector: LanguageDetector | None,
        client: Client,
        write: Callable[[Sequence[Row]], None],
        stop_for_set_up: Callable[[str], None],
    ) -> None:
        self._settings, self._roles, self._cells = settings, roles, cells
        self._detector, self._client = detector, client
        self._rules = rules_of(settings)
        self._write, self._stop_for_set_up = write, stop_for_set_up
        self._outside = Players(settings, client.coordinator)

    async def run(self, job: Job) -> Result:
        """Whatever goes wrong in an episode, even in a plug-in, ends that one alone."""
        episode = job.episode
        cell = self._cells[episode.cell]
        task = cell.task(episode.task_id)
        journal = Journal(
            self._client,
            self._write,
            self._stop_for_set_up,
            episode.sweep,
            episode.identity,
            job.calls,
            priority=job.priority,
            agent_redraws=self._settings.model_fault_retries,
        )
        try:
            if job.transcript:
                played = Playthrough(job.transcript)
            elif episode.channel == DUPLEX:
                played = await self._call(job, cell, task, journal)
            else:
                played = await self._play(episode, cell, task, journal)
        except Stopped:
            return Result("pending", None, None, journal.paid_calls, journal.cost, journal.reused)
        held: list[Row] = []
        is_check, asked = episode.identity.startswith(HEALTH_CHECK), played.last_asked
        write = held.extend if is_check or is_held(played.fault) else self._write
        write(played.rows)
        result = Result("failed")
        if played.transcript and not is_check:
            result = await self._score(episode, cell, task, played.transcript, journal, write)
        return result._replace(
            fault=played.fault if held else result.fault or played.fault,
            calls=journal.paid_calls,
            cost=journal.cost,
            reused=journal.reused,
            warnings=played.warnings,
            held_rows=held,
            crowded=played.crowded,
            since_last_move=None if asked is None else time.monotonic() - asked,
        )

    async def _play(
        self, episode: Planned, cell: Cell, task: Task, journal: Journal
    ) -> Playthrough:
        agent = self._roles.agents[episode.agent_label]
        routes = self._roles.speakers(episode.agent_label, episode.user)
        started = time.time()
        dialogue: Dialogue | None = None
        termination = last_asked = None

        speech, line = self._roles.speech, episode.line_seed
        language = cell.expected_language("user")
        hear = partial(speech.hear, journal, language, line) if speech else None

        def converse(dialogue: Dialogue) -> Awaitable[Fault | None]:
            return self._roles.services.converse(journal, dialogue, routes, episode.seed, hear)

        try:
            strategy = None if agent.is_outside else agent.strategy
            dialogue = Dialogue(
                cell,
                task,
                agent=strategy,
                user=episode.user_strategy,
                persona=episode.persona,
                channel=episode.channel,
                rules=self._rules,
            )
            if agent.is_outside:
                fault, last_asked = await self._outside.play(
                    agent.route, agent.function, episode, journal, dialogue, converse
                )
            else:
                fault = await converse(dialogue)
            termination = dialogue.conversation.termination
        except Stopped:
            raise
        except Exception as error:
            fault = fault_of(error)
        messages = dialogue.conversation.messages if dialogue else []
        played = _playthrough(episode, task, journal, started, messages, termination, fault)
        return played._replace(last_asked=last_asked)

    async def _call(self, job: Job, cell: Cell, task: Task, journal: Journal) -> Playthrough:
        from seatau_harness.agents.realtime.telephone import Telephone
        from seatau_harness.scheduler.planning.duplex import thresholds_of

        episode, roles, started = job.episode, self._roles, time.time()
        routes = roles.speakers(episode.agent_label, episode.user)
        assert roles.speech
        telephone = Telephone(
            *(episode, cell, task, routes["agent"], routes["user"], roles.speech, roles.services),
            *(journal, self._client.coordinator, job.priority),
            has_budget=self._settings.budget is not None,
        )
        call = termination = None
        try:
            call = telephone.new_call(self._rules, thresholds_of(self._settings))
            fault = await telephone.play(call)
            termination = call.conversation.termination
        except Stopped:
            raise
        except Exception as error:
            fault = fault_of(error)
        timeline = call.timeline if call else None
        messages = transcript_of(timeline.ticks) if timeline else []
        played = _playthrough(
            episode, task, journal, started, messages, termination, fault, timeline
        )
        rows = [*played.rows, *(telephone.recording() if termination else ())]
        last_heard = telephone.last_heard if termination else None
        return played._replace(rows=rows, last_asked=last_heard, crowded=telephone.crowded)

    async def _score(
        self,
        episode: Planned,
        cell: Cell,
        task: Task,
        played: Transcript,
        journal: Journal,
        write: Callable[[Sequence[Row]], None],
    ) -> Result:
        route = self._roles.judge
        judge = None if self._settings.defer_judge else Judge(route.model, journal.asker(route))
        try:
            score = await score_episode(cell, task, *played, judge=judge, detector=self._detector)
        except Stopped:
            return Result("unscored")
        write([score_row(episode.episode_id, score)])
        return (
            Result("scored", score.reward) if score.info else Result("unscored", None, score.fault)
        )


def _playthrough(
    episode: Planned,
    task: Task,
    journal: Journal,
    started: float,
    messages: list[Message],
    termination: Termination | None,
    fault: Fault | None,
    timeline: Timeline | None = None,
) -> Playthrough:
    warnings = find_warnings(task, messages, termination, journal.replies, episode.agent_strategy)
    row = transcript_row(
        episode.episode_id,
        messages,
        termination,
        fault=None if fault and fault.kind == APOLOGY else fault,  # its score says it all
        started_at=started,
        duration=time.time() - started,
        warnings=warnings,
        timeline=timeline,
    )
    return Playthrough((messages, termination) if termination else None, [row], fault, warnings)
