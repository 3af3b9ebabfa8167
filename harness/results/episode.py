"""The one record of an episode: its columns at once, and its texts when they are asked for."""

import json
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import task_order
from seatau_harness.common.user_profile import DUPLEX, UserProfile
from seatau_harness.common.wording import first_few
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.explain import Check, explain
from seatau_harness.metrics.diagnosis.writes import WRITE_MODES, FailureCause, write_misses
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.metrics.speech.ticks import Timeline
from seatau_harness.metrics.stats.passk import is_pass
from seatau_harness.store.database import Database
from seatau_harness.store.rows import PLAN_COLUMNS, plan_values, unpack_messages, unpack_reply
from seatau_harness.store.schema import Call, Originals, Planned, Scores, Transcripts
from seatau_harness.store.values import Context, Review, Status, Sweep

T = TypeVar("T")
SHORT_ID = 10  # characters: enough to tell a million episodes apart
MOST_NOTES = 8


def _read_lazily(read: Callable[[Any], T]) -> "cached_property[T]":
    """Kept for the last few episodes only, so that a walk through a sweep holds little memory."""
    return cast("cached_property[T]", property(lru_cache(8)(read)))


class StoredEpisode:
    """An episode in a store. Each column of its plan, its stages and its facts is an attribute."""

    status: Status
    termination_reason: Termination | None
    reward: float | None
    warnings: list[str]

    def __init__(self, store: Database, sweep: Sweep, columns: Any) -> None:
        self.store, self.sweep, self.columns = store, sweep, columns

    def __getattr__(self, column: str) -> Any:
        return getattr(self.columns, column)

    @cached_property
    def plan(self) -> Planned:
        return Planned(**dict(zip(PLAN_COLUMNS, plan_values(self.columns), strict=True)))

    @property
    def user(self) -> UserProfile:
        return UserProfile.of(self.columns)

    @property
    def fault(self) -> Fault | None:
        row = self.columns
        return Fault(row.fault, row.fault_role, row.fault_message) if row.fault else None

    @property
    def failure(self) -> FailureCause | None:
        """Why it did not pass. None unless it was scored and did not."""
        row = self.columns
        mode = row.reward is not None and row.failure_mode
        return FailureCause(mode, row.failure_tool, row.failure_argument) if mode else None

    @property
    def write_notes(self) -> list[str]:
        """Each expected write beside the call that was made, if a write is why it failed."""
        if self.columns.failure_mode not in WRITE_MODES:
            return []
        misses = write_misses(self.columns.domain, self.task, self.messages, self.score)
        return first_few([miss.explanation for miss in misses], MOST_NOTES)

    @property
    def has_passed(self) -> bool:
        reward = self.columns.reward
        return reward is not None and is_pass(reward)

    @property
    def is_greeted(self) -> bool:
        return bool(self.columns.greeted)

    @property
    def order(self) -> tuple[object, ...]:
        plan = self.plan
        run = plan.sweep, plan.agent_label, plan.user.order, str(plan.user), str(plan.cell)
        return *run, task_order(plan.task_id), plan.trial

    @property
    def task(self) -> Task:
        return self.store.task(self.columns.task_digest)

    @property
    def context(self) -> Context:
        return self.store.context(self.columns.context_digest)

    @_read_lazily
    def messages(self) -> list[Message]:
        if self.columns.status == "pending":
            return []
        return self.store.body(Transcripts, self.columns.episode_id, unpack_messages) or []

    @_read_lazily
    def timeline(self) -> Timeline | None:
        """Its ticks, if it is a full-duplex call that has been played."""
        row = self.columns
        packed = row.channel == DUPLEX and self.store.body(
            Transcripts, row.episode_id, column="ticks"
        )
        return Timeline.unpacked(packed, self.messages) if packed else None

    @_read_lazily
    def score(self) -> Score:
        row = self.columns
        if row.status == "pending" or not (body := self.store.body(Scores, row.episode_id)):
            return Score(fault=self.fault)
        info, differences, labels = body
        return Score(
            info or {},
            differences,
            list(map(TurnLabel._make, labels)),
            row.agent_language_correctness,
            row.user_language_correctness,
            bool(row.early_stop),
            row.judge_llm,
            row.lid_model,
            None if info else self.fault,
        )

    @_read_lazily
    def checks(self) -> list[Check]:
        return explain(self.score.info, self.score.differences, self.messages)

    @_read_lazily
    def original(self) -> Json:
        """What an imported file held of it that no table does. Empty if it was played here."""
        return self.store.body(Originals, self.columns.episode_id) or {}

    @property
    def reviews(self) -> list[Review]:
        """Oldest first. A failure that has since been scored as a pass is nobody's fault."""
        reviews = self.store.reviews(self.columns.episode_id)
        return [one for one in reviews if one.kind != "attribution" or not self.has_passed]

    @property
    def calls(self) -> list[Call]:
        journal = self.store.journal(self.columns.identity)
        return [call for call in journal if call.sweep == self.sweep.name]

    @property
    def raw_reply(self) -> str | None:
        """The reply that is to blame for its fault, as the model sent it."""
        if not (fault := self.fault):
            return None
        blamed = [c for c in self.calls if (c.role, c.fault) == (fault.role, fault.kind) and c.body]
        if not blamed:
            return None
        content, calls, carried, finish_reason, _ = unpack_reply(blamed[-1].body)
        sent = [{"name": name, "arguments": arguments} for _, name, arguments, *_ in calls]
        rest = {"tool_calls": sent, **(carried or {}), "finish_reason": finish_reason}
        fields = {"content": content} | {name: value for name, value in rest.items() if value}
        return json.dumps(fields, ensure_ascii=False)
