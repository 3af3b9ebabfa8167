"""Stores an environment's finished episodes as a sweep, for `show`, `report` and `export`.

Each is the next trial of its task. Its reward is the benchmark's, without the caller's functions.
Forks share their models' replies, so no cost is put down to an episode.
"""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import normalised
from seatau_harness.common.user_profile import NO_USER, UserProfile
from seatau_harness.conversation.agents.outside import Caller, SoloCaller, is_benchmarks_solo
from seatau_harness.conversation.conversation import Conversation, Rules
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.gym.settings import GymSettings
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.providers.routing import arguments
from seatau_harness.providers.services import retrieval_of
from seatau_harness.scheduler.planning.plan import context_of
from seatau_harness.store.identity import episode_id, prompt_names
from seatau_harness.store.rows import (
    document_row,
    episode_row,
    score_row,
    sweep_row,
    transcript_row,
)
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Sweep, digest_of
from seatau_harness.studies.continuity import extend_sweep

ORIGIN = "arena"
NOT_THE_BENCHMARKS = "not the benchmark's"


class Recorder:
    def __init__(self, settings: GymSettings, cells: Iterable[Cell], rules: Rules) -> None:
        self._settings, self._cells, self._rules = settings, list(cells), rules
        self._trials: Counter[tuple[CellId, str, UserProfile, str]] = Counter()
        self._user = NO_USER
        if not settings.solo_mode:
            strategy, persona = user_strategy(settings.user).name, normalised(settings.persona)
            self._user = UserProfile(settings.user_llm, strategy, persona)
        self._agent = SoloCaller.name if settings.solo_mode else Caller.name
        self._agent_llm = self.agent_name = settings.label or Caller.name
        if settings.plays == "user":
            self._user = UserProfile(Caller.name, Caller.name)
            self._agent = agent_strategy(settings.agent).name
            self._agent_llm = settings.agent_llm or ""
            self.agent_name = settings.label or self._agent_llm

    def begin(self, session: CallSession) -> None:
        """Raises InputError if the sweep of this name was played under other conditions."""
        assert session.store
        self._sweep = extend_sweep(session.store, self._describe(), [])
        session.adaptations.keep_in(self._sweep, None, ())
        self._trials.clear()
        for one in session.store.plans(session.name):
            key = *one.run, one.task_id
            self._trials[key] = max(self._trials[key], one.trial + 1)

    def write(
        self,
        session: CallSession,
        conversation: Conversation,
        seed: int,
        score: Score,
        fault: Fault | None,
        started: float,
    ) -> str:
        """Returns the episode's id."""
        cell, task, label = conversation.cell, conversation.task, self._label(conversation)
        trial = self._trials[key := (cell.id, label, self._user, task.id)]
        self._trials[key] += 1
        task_digest, task_row = document_row(task.model_dump(mode="json"))
        context = context_of(
            cell, conversation.solo and cell.domain.supports_solo, task, self._user.persona
        )
        context_digest, context_row = document_row(context._asdict())
        identity = digest_of(
            [ORIGIN, session.name, label, str(cell.id), [*self._user], task.id, trial]
        )
        plan = Planned(
            episode_id=episode_id(session.name, identity), sweep=session.name, identity=identity,
            **cell.id._asdict(), agent_label=label, agent_llm=self._agent_llm,
            agent_strategy=self._agent, **self._user._asdict(),
            task_id=task.id, trial=trial, seed=seed, task_digest=task_digest,
            context_digest=context_digest, split=self._settings.task_split_name.lower(),
        )  # fmt: skip
        if label not in self._sweep.contestants:
            self._sweep.contestants[label] = self._contestant()
        transcript = transcript_row(
            plan.episode_id,
            conversation.messages,
            conversation.termination,
            fault=fault,
            started_at=started,
            duration=time.time() - started,
        )
        rows = [sweep_row(self._sweep), task_row, context_row, episode_row(plan), transcript]
        session.write([*rows, score_row(plan.episode_id, score)])
        return plan.episode_id

    def _label(self, conversation: Conversation) -> str:
        if not conversation.solo:
            return self.agent_name
        if is_benchmarks_solo(conversation.cell, conversation.task):
            return f"{self.agent_name}+solo"
        return f"{self.agent_name}+solo ({NOT_THE_BENCHMARKS})"

    def _contestant(self) -> Json:
        plays_user = self._settings.plays == "user"
        args = arguments.split(self._settings.agent_llm_args)[0] if plays_user else {}
        return {"model": self._agent_llm, "args": args, "strategy": self._agent, "revision": None}

    def _describe(self) -> Sweep:
        settings, cells = self._settings, self._cells
        pack, protocol = cells[0].pack, cells[0].repairs.name
        user = self._user
        args = arguments.split(settings.user_llm_args)[0] if settings.plays == "agent" else {}
        personas = {
            f"the prompts of {name}": digest_of(cell.persona(user.persona).prompt)
            for cell in cells
            if (name := prompt_names(cell.id, self._agent, user).get("persona"))
        }
        return Sweep(
            name=settings.name,
            created_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            origin=ORIGIN,
            version=version("seatau-harness"),
            protocol=protocol,
            settings={"sound_scoring": True} if any(cell.domain.is_sound for cell in cells) else {},
            edition=pack.edition.name,
            retrieval=retrieval_of(cells),
            conditions=asdict(self._rules) | {"protocol": protocol},
            users={user.user_llm: args} if user.user_llm else {},
            contestants={} if settings.solo_mode else {self.agent_name: self._contestant()},
            judge={
                "model": settings.judge_llm,
                "args": arguments.split(settings.judge_llm_args)[0],
            },
            cells={str(cell.id): cell.digest for cell in cells} | personas,
            languages={cell.language.code: cell.language.display_name for cell in cells},
            pack_location=pack.location,
            pack_fingerprint=pack.fingerprint,
            pack_is_release=pack.is_release,
        )
