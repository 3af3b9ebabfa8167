"""An episode's stored score as one value, and the changes to it that need no pack."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from seatau_harness.analysis.stored import Documents
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Side
from seatau_harness.localization.layout import ENGLISH
from seatau_harness.localization.protocol import Repairs
from seatau_harness.metrics.judge import Verdict
from seatau_harness.metrics.language import (
    LanguageDetector,
    TurnLabel,
    label_turns,
    language_correctness,
)
from seatau_harness.scoring.episode import stopped_early
from seatau_harness.store.records import Assessment, Episode, Fault, Planned, Sweep
from seatau_harness.store.rows import Row, score_row
from seatau_harness.store.store import Store


@dataclass(frozen=True)
class Scoring:
    """All that an episode's score row holds."""

    reward_info: Json | None
    differences: list[Json]
    labels: list[TurnLabel]
    agent_language_correctness: float | None
    user_language_correctness: float | None
    early_stop: bool
    judge_llm: str | None
    lid_model: str | None
    fault: Fault | None  # why there is no reward

    @classmethod
    def stored(cls, store: Store, episode: Episode) -> "Scoring":
        info, differences, labels = store.assessment(episode.plan.episode_id)
        return cls(
            info,
            differences,
            [TurnLabel(*label) for label in labels],
            episode.agent_language_correctness,
            episode.user_language_correctness,
            episode.early_stop,
            episode.judge_llm,
            episode.lid_model,
            None if info else episode.fault,
        )

    @property
    def reward(self) -> float | None:
        return self.reward_info["reward"] if self.reward_info else None

    @property
    def verdicts(self) -> list[Verdict]:
        return (self.reward_info or {}).get("nl_assertions") or []

    def row(self, episode_id: str) -> Row:
        columns = dict(vars(self))
        detail = Assessment(*(columns.pop(name) for name in Assessment._fields))
        return score_row(episode_id, detail, **columns)


def relabelled(
    old: Scoring,
    model: LanguageDetector,
    sweep: Sweep,
    plan: Planned,
    documents: Documents,
    messages: Sequence[Message],
) -> Scoring:
    """With this model's language labels and scores. It takes no pack, and changes no reward."""
    labels, context = label_turns(model, messages), documents.context(plan.context_digest)
    is_greeted = plan.user_strategy and not documents.task(plan.task_digest).history
    first_turn = int(bool(is_greeted and Repairs.of(sweep.protocol).unscored_greeting))

    def counts(side: Side, accepted: list[str]) -> Json:
        return language_correctness(messages, labels, side, accepted, first_turn=first_turn)

    expected = plan.language if "agent_system" in context.components else ENGLISH
    agent: Json = {"expected_language": expected} | counts("assistant", context.agent_labels)
    info = old.reward_info
    return replace(
        old,
        reward_info=info and noting(info, {"language_correctness": agent}),
        labels=labels,
        agent_language_correctness=agent["score"],
        user_language_correctness=counts("user", context.user_labels)["score"],
        lid_model=model.name,
    )


def restored(old: Scoring, published: Json, messages: Sequence[Message]) -> Scoring:
    """With the reward and checks that an imported file gave. Language scores stay."""
    if old.lid_model:
        language = ((old.reward_info or {}).get("info") or {}).get("language_correctness")
        published = noting(published, {"language_correctness": language})
    if published == old.reward_info:
        return old
    new = replace(old, reward_info=published, differences=[], fault=None)
    judge_llm = old.judge_llm if new.verdicts == old.verdicts else None
    return replace(new, early_stop=stopped_early(messages, published), judge_llm=judge_llm)


def noting(reward_info: Json, notes: Json) -> Json:
    """A copy with these entries in its free-form `info`."""
    return reward_info | {"info": (reward_info.get("info") or {}) | notes}
