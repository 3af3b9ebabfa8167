"""Why an episode did not pass: exactly one mode, from its transcript and its expected actions.

The first of these that applies is the mode: a broken rule, a decisive slip of the user's (unless
a write had gone wrong before it), a fault, a limit, a user who left early, a write that went wrong,
something not said, an assertion missed.
No model is asked, and no pack is needed. Over speech, `misheard` replaces a mode that a
mishearing led to.
"""

from collections.abc import Sequence

from seatau_harness.domains.messages import Message, Termination, stop_token
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.explain import explain
from seatau_harness.metrics.diagnosis.user_checks import UserSlip
from seatau_harness.metrics.diagnosis.writes import FailureCause, write_misses
from seatau_harness.metrics.rewards.go_ahead import agreed_and_left
from seatau_harness.metrics.rewards.judge import NORMAL_ENDINGS
from seatau_harness.metrics.rewards.score import Score

MODES = {
    "missing_write": "Missing write",
    "extra_write": "Extra write",
    "refused_write": "Write refused by its tool",
    "refused_lookup": "Look-up refused",
    "wrong_argument": "Wrong argument",
    "misheard": "Misheard value",
    "not_said": "Something not said",
    "assertion_missed": "Assertion missed",
    "rule_broken": "Rule broken",
    "user_left_early": "User left early",
    "user_fault": "User's fault",
    "limit": "Limit reached",
    "fault": "Fault",
    "other": "No specific mode",
}
USERS_MODES = ("user_left_early", "user_fault")
LIMITS = ("max_steps", "too_many_errors", "timeout")
MISWRITES = ("wrong_argument", "extra_write")
NOT_BY_EAR = ("rule_broken", "user_fault", "fault")
STATE_COMPONENTS = ("DB", "ENV_ASSERTION", "ACTION")


def failure_of(
    domain: str,
    task: Task,
    messages: Sequence[Message],
    termination: Termination,
    score: Score,
    *,
    has_fault: bool = False,
    slips: Sequence[UserSlip] = (),
) -> FailureCause:
    """Return the failure mode of a scored episode that did not pass.

    For `user_fault` and `rule_broken`, the check's name stands in the place of a tool's.
    """
    cause = _first_cause(domain, task, messages, termination, score, has_fault, slips)
    if cause.mode in NOT_BY_EAR or all(message.heard is None for message in messages):
        return cause
    from seatau_harness.metrics.diagnosis.mishearing import misheard_cause

    return misheard_cause(task, messages, cause) or cause


def _first_cause(
    domain: str,
    task: Task,
    messages: Sequence[Message],
    termination: Termination,
    score: Score,
    has_fault: bool,
    slips: Sequence[UserSlip],
) -> FailureCause:
    if broken := [one["rule"] for one in score.info.get("rule_checks") or () if not one["met"]]:
        return FailureCause("rule_broken", broken[0])
    if slip := next((slip for slip in slips if slip.is_decisive), None):
        own = _despite(slip, domain, task, messages, score)
        return own or FailureCause("user_fault", slip.check)
    if has_fault or termination not in (*NORMAL_ENDINGS, *LIMITS):
        return FailureCause("fault")
    if termination in LIMITS:
        return FailureCause("limit")
    missed = {one.component: one for one in explain(score.info) if one.counted and not one.met}
    write = None
    is_unchecked = not score.info.get("db_check")  # as in tau-bench's files, at times
    if is_unchecked or not missed or not missed.keys().isdisjoint(STATE_COMPONENTS):
        write = next((miss.cause for miss in write_misses(domain, task, messages, score)), None)
    if (not write or write.mode == "missing_write") and _left_early(
        messages, termination, bool(write)
    ):
        return FailureCause("user_left_early")
    if write:
        return write
    if "COMMUNICATE" in missed:
        return FailureCause("not_said")
    if "ENV_ASSERTION" in missed:
        return FailureCause("assertion_missed", missed["ENV_ASSERTION"].name)
    return FailureCause("assertion_missed" if missed.keys() - STATE_COMPONENTS else "other")


def _despite(
    slip: UserSlip, domain: str, task: Task, messages: Sequence[Message], score: Score
) -> FailureCause | None:
    """Return the write that had already cost the episode its reward when the user slipped.

    A write that was still to come is the agent's miss only if the user meant to leave.
    """
    before, criteria = messages[: slip.turn_idx], task.evaluation_criteria
    modes = set(MISWRITES if criteria and "DB" in criteria.reward_basis else ())
    if slip.check == "misspelt_stop" and any(message.role == "user" for message in before):
        modes |= {"missing_write", "refused_write", "refused_lookup"}
    earlier = {miss.cause for miss in write_misses(domain, task, before, score)}
    sure = (miss.cause for miss in write_misses(domain, task, messages, score) if miss.is_sure)
    return next((cause for cause in sure if cause in earlier and cause.mode in modes), None)


def _left_early(messages: Sequence[Message], termination: Termination, lacks_a_write: bool) -> bool:
    """The user left before the agent's first turn, out of scope, or while saying yes to a write."""
    if termination != "user_stop" or not messages:
        return False
    last = messages[-1]
    if sum(message.role == "user" for message in messages) == 1:
        return True
    if stop_token(last) == "###OUT-OF-SCOPE###":
        return True
    return lacks_a_write and agreed_and_left(messages)
