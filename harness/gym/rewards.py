"""The reward of a finished episode: the benchmark's, plus those of the caller's own functions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.scoring.episode import Judge, score_episode


class Outcome(NamedTuple):
    """What a reward function is given."""

    task: Task
    messages: Sequence[Message]
    termination: Termination
    score: Score


RewardFunction = Callable[[Outcome], float]
RewardFunctions = Mapping[str, RewardFunction] | Iterable[RewardFunction]


class Rewards:
    def __init__(self, functions: RewardFunctions, lid_model: Path | None) -> None:
        path = find_detector_file(lid_model)
        self._detector = LanguageDetector(path) if path else None
        self._functions = _named(functions)

    async def of(
        self, conversation: Conversation, termination: Termination, judge: Judge
    ) -> tuple[float, Json, Score]:
        """The reward, what `info` says about it, and the benchmark's own score.

        Every error rises, so that the caller can take the step again.
        """
        cell, task, messages = conversation.cell, conversation.task, tuple(conversation.messages)
        scored = await score_episode(
            cell,
            task,
            messages,
            termination,
            judge=judge,
            detector=self._detector,
            rising=Exception,
        )
        outcome = Outcome(task, messages, termination, scored)
        extras = {name: float(function(outcome)) for name, function in self._functions.items()}
        info = {
            "reward_components": (scored.info["reward_breakdown"] or {}) | extras,
            "reward_info": scored.info,
            "agent_language_correctness": scored.agent_language_correctness,
            "user_language_correctness": scored.user_language_correctness,
        }
        return scored.reward + sum(extras.values()), info, scored


def _named(functions: RewardFunctions) -> dict[str, RewardFunction]:
    if isinstance(functions, Mapping):
        named = dict(functions)
    else:
        named = {}
        for number, function in enumerate([functions] if callable(functions) else functions):
            name = getattr(function, "__name__", type(function).__name__)
            named[f"{name}_{number}" if name in named else name] = function
    if not all(map(callable, named.values())):
        raise InputError("reward_functions should be functions that take an Outcome.")
    return named
