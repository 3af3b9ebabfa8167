"""From a transcript to its score: language labels, the judge's verdicts, then the reward."""

import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.asking import Ask
from seatau_harness.common.secrets import safe_error
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.domains.tool import ToolBug
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.languages.language import LanguageDetector, label_turns
from seatau_harness.metrics.rewards import judge as judging
from seatau_harness.metrics.rewards.checks import ScoringError
from seatau_harness.metrics.rewards.reward import score
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.providers.admission.coordinator import Unanswered
from seatau_harness.providers.admission.rate_limiter import Stopped

DEFERRED = Fault("deferred", "judge", "Judging was left to a later run.")


class Judge(NamedTuple):
    model: str
    ask: Ask


async def score_episode(
    cell: Cell,
    task: Task,
    messages: Sequence[Message],
    termination: Termination,
    *,
    judge: Judge | None = None,
    detector: LanguageDetector | None = None,
    earlier: Score | None = None,
    rising: type[Exception] = Stopped,
) -> Score:
    """Without a judge the earlier verdicts are used, and without a detector the earlier labels.

    Whatever goes wrong, even in a plug-in, becomes an empty score's fault. Only `rising` rises.
    """
    earlier = earlier or Score()
    verdicts, judge_llm = earlier.verdicts, earlier.judge_llm
    labels, lid_model = earlier.labels, earlier.lid_model
    try:
        if detector:
            labels, lid_model = label_turns(detector, messages), detector.name
        if judging.needs_judge(task, termination):
            if judge:
                verdicts = await judging.judge(judge.ask, cell, task, messages)
                judge_llm = judge.model
            elif not verdicts:
                raise Unanswered(DEFERRED)
        detected = labels if lid_model else None
        result = score(cell, task, messages, termination, verdicts=verdicts, labels=detected)
    except rising:
        raise
    except Exception as error:
        return Score(labels=labels, lid_model=lid_model, fault=fault_of(error))
    if verdicts:  # they stay with their judge's name, even where they no longer count
        result.info["nl_assertions"] = verdicts
    return replace(result, labels=labels, judge_llm=judge_llm, lid_model=lid_model)


def fault_of(error: Exception) -> Fault:
    if isinstance(error, Unanswered):
        return error.fault
    if isinstance(error, ScoringError):
        return Fault("scoring", None, safe_error(str(error)))
    if isinstance(error, ToolBug):
        return Fault("exception", None, safe_error(str(error)))
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}, line {place.lineno}"
    return Fault("exception", None, safe_error(f"{type(error).__name__}: {error} ({where})"))
