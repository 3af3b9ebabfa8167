"""A stored episode: its columns at once, and its texts when they are asked for."""

from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, TypeVar, cast

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import task_order
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.explain import Check, explain
from seatau_harness.metrics.failure_modes import Ended, failure_of
from seatau_harness.metrics.language import TurnLabel, is_greeted
from seatau_harness.metrics.passk import is_pass
from seatau_harness.metrics.score import Fault, Score
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.metrics.warnings import ReplyFacts, find_warnings
from seatau_harness.metrics.writes import Failure
from seatau_harness.store.database import Database
from seatau_harness.store.records import Context, Review, Status, Sweep
from seatau_harness.store.rows import unpack_messages, unpack_reply
from seatau_harness.store.schema import Call, Originals, Planned, Scores, Transcripts

T = TypeVar("T")


def _read_lazily(read: Callable[[Any], T]) -> "cached_property[T]":
    """Kept for the last few episodes only, so that a walk through a sweep holds little memory."""
    return cast("cached_property[T]", property(lru_cache(8)(read)))


class StoredEpisode:
    """Each column of `episodes`, `transcripts` and `scores` is an attribute."""

    status: Status
    termination_reason: Termination | None
    reward: float | None

    def __init__(self, store: Database, sweep: Sweep, columns: Any) -> None:
        self._store, self.sweep, self.columns = store, sweep, columns
        self.plan = Planned(**columns._asdict())
        kind = columns.fault
        self.fault = Fault(kind, columns.fault_role, columns.fault_message) if kind else None

    def __getattr__(self, column: str) -> Any:
        return getattr(self.columns, column)

    @property
    def has_passed(self) -> bool:
        return self.reward is not None and is_pass(self.reward)

    @property
    def order(self) -> tuple[object, ...]:
        plan = self.plan
        return plan.sweep, plan.agent_label, str(plan.cell), task_order(plan.task_id), plan.trial

    @property
    def task(self) -> Task:
        return self._store.task(self.plan.task_digest)

    @property
    def context(self) -> Context:
        return self._store.context(self.plan.context_digest)

    @property
    def is_greeted(self) -> bool:
        return self.plan.user_strategy is not None and is_greeted(self.task, self.messages)

    @_read_lazily
    def messages(self) -> list[Message]:
        return self._store.body(Transcripts, self.plan.episode_id, unpack_messages) or []

    @_read_lazily
    def score(self) -> Score:
        if not (body := self._store.body(Scores, self.plan.episode_id)):
            return Score(fault=self.fault)
        info, differences, labels = body
        stored = self.columns._mapping  # a row is slow to say that it lacks an attribute
        columns = {name: stored[name] for name in Score.__slots__ if name in stored}
        detail = {"differences": differences, "labels": list(map(TurnLabel._make, labels))}
        fields: Json = (
            columns | detail | {"info": info or {}, "fault": None if info else self.fault}
        )
        return Score(**fields)

    @_read_lazily
    def checks(self) -> list[Check]:
        return explain(self.score.info, self.score.differences, self.messages)

    @cached_property
    def failure(self) -> Failure | None:
        """None unless it was scored and did not pass."""
        if self.reward is None or self.has_passed or not self.termination_reason:
            return None
        played = self.task, self.messages, self.termination_reason, self.score
        return failure_of(Ended(self.plan.domain, *played, has_fault=bool(self.fault)))

    @cached_property
    def warnings(self) -> list[str]:
        """Those of an imported episode, or of one in store format 1, are found now."""
        if self.columns.warnings is not None or self.status == "pending":
            return list((self.columns.warnings or "").split())
        played = self.task, self.messages, self.termination_reason
        return find_warnings(*played, self._reply_facts(), self.plan.agent_strategy)

    @property
    def own_language_correctness(self) -> float | None:
        """The agent's, unless all that it rests on is the scripted greeting."""
        share: float | None = self.agent_language_correctness
        return None if "agent_silent" in self.warnings else share

    def _reply_facts(self) -> list[ReplyFacts]:
        """An imported file has no stored replies, but may hold each one's raw response."""
        raw = [turn.get("raw_data") for turn in self.original.get("messages", ())]
        facts = [ReplyFacts("", None, _finish_reason(response), None) for response in raw]
        for call in self.calls:
            if call.role in ("agent", "user") and not call.rejected:
                reason = unpack_reply(call.body)[3] if call.body else None
                facts.append(ReplyFacts(call.role, call.turn_idx, reason, call.prompt_tokens))
        return facts

    @property
    def original(self) -> Json:
        """What an imported file held of it that no table does. Empty if it was played here."""
        return self._store.body(Originals, self.plan.episode_id) or {}

    @property
    def reviews(self) -> list[Review]:
        """Oldest first. A failure that has since been scored as a pass is nobody's fault."""
        reviews = self._store.reviews(self.plan.episode_id)
        return [one for one in reviews if one.kind != "attribution" or not self.has_passed]

    @property
    def calls(self) -> list[Call]:
        journal = self._store.journal(self.plan.identity)
        return [call for call in journal if call.sweep == self.plan.sweep]


def _finish_reason(raw: Any) -> str | None:
    """tau2 has kept the whole response, and earlier only its first choice."""
    match raw:
        case {"choices": [{"finish_reason": str(reason)}, *_]} | {"finish_reason": str(reason)}:
            return reason
    return None


def simulated_contestants(episodes: Iterable[StoredEpisode]) -> set[tuple[str, str | None]]:
    """Their labels and user strategies. One scripted verdict is enough to taint a mean."""
    return {
        (one.plan.agent_label, one.plan.user_strategy)
        for one in episodes
        if any(map(is_scripted, (one.plan.agent_llm, one.plan.user_llm, one.judge_llm)))
    }


def rewards_by_task(episodes: Iterable[StoredEpisode]) -> dict[str, list[float | None]]:
    by_task = grouped(episodes, lambda one: one.plan.task_id)
    return {task_id: [one.reward for one in trials] for task_id, trials in by_task.items()}
