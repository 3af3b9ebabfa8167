"""What scoring again has changed in one sweep, and the lines that say so."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from seatau_harness.analysis.passes import PassSummary, skipped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.metrics.stats.passk import TOLERANCE
from seatau_harness.results.episode import SHORT_ID, StoredEpisode
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import UNKNOWN

MOST_FAILURES = 20
LONGEST_REASON = 300


@dataclass
class ScoreChanges:
    sweep: str
    total: int
    unfinished: int
    is_dry_run: bool
    has_rewards: bool  # False if only languages are redone
    warnings: list[str] = field(default_factory=list)
    relabelled: Counter[str] = field(default_factory=Counter)  # episodes, by fastText model
    awaiting: Counter[str] = field(default_factory=Counter)  # in a dry run: episodes, by judge
    failures: list[tuple[StoredEpisode, Fault]] = field(default_factory=list)
    _done: int = 0
    _changes: list[tuple[StoredEpisode, float]] = field(default_factory=list)
    _unlike_published: Counter[bool] = field(default_factory=Counter)
    _verdicts: dict[str | None, Counter[bool]] = field(default_factory=dict)  # by judge: met

    def record(self, episode: StoredEpisode, new: Score) -> None:
        self._done += 1
        if not self.has_rewards or not new.info:
            return
        if _differ(episode.reward, new.reward):
            self._changes.append((episode, new.reward))
        if episode.published_reward is not None:
            self._unlike_published[_differ(episode.published_reward, new.reward)] += 1
        for verdict in new.verdicts:
            self._verdicts.setdefault(new.judge_llm, Counter())[bool(verdict["met"])] += 1

    def progress(self) -> str:
        work = "scored again" if self.has_rewards else "have their languages scored"
        return f"{self.sweep}: {self._done:,} of {counted(self.total, 'episode')} {work}"

    @property
    def failed(self) -> set[StoredEpisode]:
        return {episode for episode, _ in self.failures}

    @property
    def is_finished(self) -> bool:
        """Each episode has had its turn."""
        return self._done + len(self.failures) == self.total

    def held_back(self, paid: str, why: str) -> PassSummary:
        outcome = PassSummary(complete=False)
        outcome.say(f"{self.sweep}: no score was changed ({paid}).", *self._failed(), why)
        return outcome

    def summary(self, paid: str) -> PassSummary:
        foreseen = self.awaiting.total() + len(self.failures) if self.is_dry_run else 0
        outcome = PassSummary(complete=self._done + foreseen == self.total)
        note = "a dry run: nothing is stored" if self.is_dry_run else paid
        outcome.say(f"{self.progress()} ({note}).", *skipped(self.unfinished))
        outcome.say(*self._changed(), *self._made_by(), *self._failed(), *self.warnings)
        return outcome

    def _changed(self) -> Iterator[str]:
        change = "would change" if self.is_dry_run else "changed"
        if self._changes:
            yield f"{counted(len(self._changes), 'reward')} {change}:"
        elif self.has_rewards:
            yield f"No reward {change}."
        for episode, reward in sorted(self._changes, key=lambda one: one[0].order):
            before = "none" if episode.reward is None else f"{episode.reward:.3g}"
            plan = episode.plan
            yield f"  {plan.episode_id[:SHORT_ID]}  {before} → {reward:.3g}  {_described(plan)}"
        if compared := self._unlike_published.total():
            unlike = self._unlike_published[True]
            yield f"Unlike the published reward, which is kept: {unlike:,} of {compared:,}."

    def _made_by(self) -> Iterator[str]:
        for judge, met in self._verdicts.items():
            name = f"{judge} (simulated)" if is_scripted(judge) else judge
            name = "the file's own judge" if name in (None, UNKNOWN) else name
            share = f"{met[True]:,} of {met.total():,} met ({met[True] / met.total():.1%})"
            yield f"NL assertions, by {name}: {share}."
        for judge, count in self.awaiting.items():
            yield f"{judge} would be asked about {counted(count, 'episode')}."
        for model, count in self.relabelled.items():
            yield f"Languages detected with {model}: {counted(count, 'episode')}."

    def _failed(self) -> Iterator[str]:
        if self.failures:
            count = counted(len(self.failures), "episode")
            yield f"{count} could not be scored again. What was stored stays:"
        for episode, fault in self.failures[:MOST_FAILURES]:
            reason = " ".join(fault.message.split())[:LONGEST_REASON]
            yield f"  {episode.plan.episode_id[:SHORT_ID]}  {reason}"
        if len(self.failures) > MOST_FAILURES:
            yield f"  and {len(self.failures) - MOST_FAILURES:,} more"


def _differ(before: float | None, after: float) -> bool:
    return before is None or abs(before - after) > TOLERANCE


def _described(plan: Planned) -> str:
    who = plan.user.beside(plan.agent_label)
    return f"{plan.cell}  task {plan.task_id}  trial {plan.trial}  {who}"
