"""An episode's score: the one record that scoring makes, the store keeps and reports read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.rewards.go_ahead import agreed_and_left
from seatau_harness.metrics.rewards.judge import AssertionVerdict


class Fault(NamedTuple):
    """What went wrong, and whose doing it was."""

    kind: str  # empty, malformed, context_overflow, content_filter, provider, plugin, scoring, ...
    role: str | None
    message: str


class Rescored(NamedTuple):
    """How a score departs from its sweep's settings."""

    task_digest: str | None = None  # of the task that it is against, if not the one played
    nl_assertions: bool = True
    judged_task_digest: str | None = None  # likewise, of the task that its verdicts are about
    judge_llm_args: Json | None = None  # if not those of the sweep's judge


@dataclass(frozen=True, slots=True)
class Score:
    """With an empty `info` the episode is unscored, and `fault` says why."""

    info: Json = field(default_factory=dict)  # the reference's `reward_info`
    differences: list[Json] = field(default_factory=list)  # from the expected final state
    labels: Sequence[TurnLabel] = ()
    agent_language_correctness: float | None = None
    user_language_correctness: float | None = None
    early_stop: bool = False
    judge_llm: str | None = None
    lid_model: str | None = None
    fault: Fault | None = None

    @property
    def reward(self) -> float:
        reward: float = self.info["reward"]
        return reward

    @property
    def verdicts(self) -> list[AssertionVerdict]:
        return self.info.get("nl_assertions") or []

    @property
    def notes(self) -> Json:
        """The free-form part of `info`."""
        return self.info.get("info") or {}

    @property
    def rescored(self) -> Rescored:
        noted = self.notes.get("rescored")
        fields = noted if isinstance(noted, dict) else {}
        return Rescored(**{name: fields[name] for name in Rescored._fields if name in fields})

    def noting(self, **notes: object) -> Self:
        return replace(self, info=self.info and self.info | {"info": self.notes | notes})


def stopped_early(messages: Sequence[Message], reward_info: Json) -> bool:
    """Whether the user said yes and left at once, with an expected write of the agent's untried."""
    if reward_info["reward"] >= 1:
        return False
    tried = {call.name for message in messages for call in message.tool_calls}
    lacks_a_write = any(
        check.get("tool_type") == "write"
        and check["action"].get("requestor", "assistant") == "assistant"
        and check["action"]["name"] not in tried
        for check in reward_info.get("action_checks") or ()
    )
    return lacks_a_write and agreed_and_left(messages)
