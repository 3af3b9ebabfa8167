"""An episode's reward: the product of the components that its task's basis names.

Scoring reads the transcript alone. Its write calls are run again on a fresh environment, so stored
and imported episodes are scored exactly like live ones. Checks outside the basis are still made.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.environment import Environment, ReplayError
from seatau_harness.domains.messages import Message, Side, Termination
from seatau_harness.domains.tasks import Criteria, Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.languages.language import TurnLabel, is_greeted, language_correctness
from seatau_harness.metrics.rewards.checks import (
    ScoringError,
    check_actions,
    check_assertion,
    check_communicated,
)
from seatau_harness.metrics.rewards.judge import NORMAL_ENDINGS, AssertionVerdict, judged_assertions
from seatau_harness.metrics.rewards.near_misses import UNICODE_ONLY
from seatau_harness.metrics.rewards.rules import check_rules
from seatau_harness.metrics.rewards.score import Score, stopped_early

_CHECKS = ("db_check", "env_assertions", "action_checks", "nl_assertions", "communicate_checks")


def score(
    cell: Cell,
    task: Task,
    messages: Sequence[Message],
    termination: Termination,
    *,
    verdicts: Sequence[AssertionVerdict] | None = None,
    labels: Sequence[TurnLabel] | None = None,
) -> Score:
    """`verdicts` are needed if `needs_judge` says so. Without `labels`, languages score None."""
    agent = _language(cell, task, messages, labels, "assistant")
    user = _language(cell, task, messages, labels, "user")
    info: Json = dict.fromkeys(("reward", *_CHECKS, "reward_basis", "reward_breakdown"))
    differences: list[Json] = []
    if termination not in NORMAL_ENDINGS:
        note = f"Simulation terminated prematurely. Termination reason: {termination}"
        info |= {"reward": 0.0, "info": {"note": note}}
    elif not (criteria := task.evaluation_criteria):
        info |= {"reward": 1.0, "info": {"note": "No evaluation criteria"}}
    else:
        differences, assertions = _check_state(cell, task, criteria, messages)
        info["db_check"] = {"db_match": not differences, "db_reward": float(not differences)}
        info["env_assertions"] = assertions
        info |= _check_transcript(cell, task, criteria, messages, verdicts)
        info |= _combine(info, criteria, agent["score"])
        if differences and _passes_respelt(cell, task, messages):
            info["info"][UNICODE_ONLY] = True
    if cell.edition.notes_language:
        info["info"]["language_correctness"] = agent
    early_stop = stopped_early(messages, info)
    return Score(info, differences, labels or (), agent["score"], user["score"], early_stop)


def starting_environment(cell: Cell, task: Task, messages: Sequence[Message]) -> Environment:
    """A transcript in which the user never speaks is of a solo run."""
    solo = all(message.role != "user" for message in messages)
    return cell.environment(task, solo=solo)


def final_environment(cell: Cell, task: Task, messages: Sequence[Message]) -> Environment:
    """The state that a transcript leads to."""
    environment = starting_environment(cell, task, messages)
    try:
        environment.replay(messages[len(task.history) :])  # initialising replayed the history
    except ReplayError as error:
        raise ScoringError(str(error)) from None
    return environment


def _check_state(
    cell: Cell, task: Task, criteria: Criteria, messages: Sequence[Message]
) -> tuple[list[Json], list[Json] | None]:
    if criteria.actions is None and criteria.env_assertions is None:
        return [], None
    final = final_environment(cell, task, messages)
    differences = final.differences(cell.expected_environment(task))
    return differences, [check_assertion(final, one) for one in criteria.env_assertions or ()]


def _passes_respelt(cell: Cell, task: Task, messages: Sequence[Message]) -> bool:
    """Tell whether the state would be right, had labels been written in the pack's Unicode form."""
    writes = [
        call
        for message in messages[len(task.history) :]
        for call in message.tool_calls
        if (tool := cell.domain.tool(call.name)) and tool.changes_state
    ]
    respelt = [replace(call, arguments=cell.as_labels_are_written(call)) for call in writes]
    if respelt == writes:
        return False
    environment = starting_environment(cell, task, messages)
    for call in respelt:
        environment.execute(call)
    environment.synchronize()
    return not environment.differences(cell.expected_environment(task))


def _check_transcript(
    cell: Cell,
    task: Task,
    criteria: Criteria,
    messages: Sequence[Message],
    verdicts: Sequence[AssertionVerdict] | None,
) -> Json:
    any_locale = cell.repairs.locale_numbers
    said = [
        check_communicated(expected, messages, any_locale=any_locale, is_sound=cell.domain.is_sound)
        for expected in criteria.communicate_info or ()
    ]
    needed = len(judged_assertions(task))
    given = list(verdicts or ()) if needed else []
    if len(given) != needed:
        raise ScoringError(f"There are {len(given)} of {needed} verdicts from the judge")
    return {
        "action_checks": check_actions(cell, task.actions, messages) or None,
        "nl_assertions": given if "NL_ASSERTION" in criteria.reward_basis else None,
        "communicate_checks": said or None,
    } | ({"rule_checks": check_rules(cell, task, messages)} if task.rules else {})


def _combine(info: Json, criteria: Criteria, language_score: float | None) -> Json:
    def all_met(checks: str, key: str = "met") -> float:
        return float(all(check[key] for check in info.get(checks) or ()))

    def note(needed: bool, text: str) -> Json | None:
        return {"note": text} if needed else None

    components = {
        "DB": info["db_check"]["db_reward"],
        "ENV_ASSERTION": all_met("env_assertions"),
        "ACTION": all_met("action_checks", "action_match"),
        "NL_ASSERTION": all_met("nl_assertions"),
        "COMMUNICATE": all_met("communicate_checks"),
        "LANGUAGE_CORRECTNESS": language_score or 0.0,
        "RULES": all_met("rule_checks"),
    }
    counted = {name: value for name, value in components.items() if name in criteria.reward_basis}
    return {
        "reward": prod(counted.values(), start=1.0),
        "reward_basis": list(criteria.reward_basis),
        "reward_breakdown": counted,
        "info": {
            "env": note(info["env_assertions"] is None, "No expected actions or env assertions"),
            "nl": note(info["nl_assertions"] == [], "No nl_assertions to evaluate"),
            "communicate": note(not info["communicate_checks"], "No communicate_info to evaluate"),
            "action": note(not info["action_checks"], "No actions to evaluate"),
        },
    }


def _language(
    cell: Cell,
    task: Task,
    messages: Sequence[Message],
    labels: Sequence[TurnLabel] | None,
    side: Side,
) -> Json:
    user_spoke = any(message.role == "user" for message in messages)
    skip_greeting = cell.repairs.unscored_greeting and user_spoke and is_greeted(task, messages)
    accepted = cell.expected_labels(side)
    counts = language_correctness(messages, labels, side, accepted, first_turn=int(skip_greeting))
    return {"expected_language": cell.expected_language(side), **counts}
