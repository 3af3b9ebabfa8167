"""From a transcript to its score row: language labels, the judge's verdicts, then the reward."""

from collections.abc import Sequence
from typing import NamedTuple

from seatau_harness.common.asking import Ask
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Termination, stop_token
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cell import Cell
from seatau_harness.metrics.judge import Verdict, judge, needs_judge
from seatau_harness.metrics.language import LanguageDetector, TurnLabel, label_turns
from seatau_harness.metrics.reward import ScoringError, score
from seatau_harness.providers.coordinator import Unanswered
from seatau_harness.store.records import Assessment, Fault
from seatau_harness.store.rows import Row, score_row

DEFERRED = Fault("deferred", "judge", "Judging was left to a later run.")


class Assessed(NamedTuple):
    row: Row
    reward: float | None
    fault: Fault | None  # why there is no reward


async def assess(
    episode_id: str,
    cell: Cell,
    task: Task,
    messages: Sequence[Message],
    termination: Termination,
    *,
    ask: Ask | None = None,
    judge_llm: str | None = None,
    detector: LanguageDetector | None = None,
    verdicts: Sequence[Verdict] | None = None,
    labels: Sequence[TurnLabel] | None = None,
    lid_model: str | None = None,
) -> Assessed:
    """`verdicts` and `labels` from earlier are kept, with the names of the models that made them.

    Without them the judge is asked and the language model is run, where there is one.
    """
    if labels is None and detector:
        labels, lid_model = label_turns(detector, messages), detector.name

    def unscored(fault: Fault) -> Assessed:
        assessment = Assessment(None, [], list(labels or ()))
        row = score_row(episode_id, assessment, lid_model=lid_model, fault=fault)
        return Assessed(row, None, fault)

    try:
        if not needs_judge(task, termination):
            judge_llm = None
        elif verdicts is None:
            if ask is None:
                return unscored(DEFERRED)
            verdicts = await judge(ask, cell, task, messages)
        result = score(cell, task, messages, termination, verdicts=verdicts, labels=labels)
    except Unanswered as error:
        return unscored(error.fault)
    except ScoringError as error:
        return unscored(Fault("scoring", None, str(error)))
    row = score_row(
        episode_id,
        Assessment(result.info, result.differences, list(labels or ())),
        agent_language_correctness=result.agent_language_correctness,
        user_language_correctness=result.user_language_correctness,
        early_stop=stopped_early(messages, result.info),
        judge_llm=judge_llm,
        lid_model=lid_model,
    )
    return Assessed(row, result.reward, None)


def stopped_early(messages: Sequence[Message], reward_info: Json) -> bool:
    """Did the user say something and stop at once, with an expected write of the agent's untried?

    That is "Yes, go ahead. ###STOP###" in any language: the agent never gets to go ahead. A
    goodbye to an agent that skipped the write looks the same, so counts are upper bounds.
    """
    last = messages[-1] if messages else None
    token = stop_token(last) if last and last.role == "user" else None
    if not (last and last.content and token and last.content.replace(token, "").strip()):
        return False
    tried = {call.name for message in messages for call in message.tool_calls}
    return reward_info["reward"] < 1 and any(
        check.get("tool_type") == "write"
        and check["action"].get("requestor", "assistant") == "assistant"
        and check["action"]["name"] not in tried
        for check in reward_info.get("action_checks") or ()
    )
