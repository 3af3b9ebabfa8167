"""An episode in words: who played it, how it ended, and why it did not pass."""

from collections.abc import Iterator

from seatau_harness.common.wording import counted, dollars, duration
from seatau_harness.metrics.diagnosis.user_checks import CHECKS
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.metrics.rewards.judge import NORMAL_ENDINGS
from seatau_harness.metrics.rewards.near_misses import FORMAT_ONLY, ORDER_ONLY
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.reports.scores.observations import has_stopped_early
from seatau_harness.results.episode import StoredEpisode


def heading_lines(episode: StoredEpisode) -> Iterator[tuple[str, str | None]]:
    plan, sweep = episode.plan, episode.sweep
    origin = f"imported from {sweep.origin}" if sweep.is_imported else sweep.protocol + " protocol"
    if sweep.origin == "arena":
        origin = "recorded by an environment"
    yield "sweep", f"{sweep.name} ({origin})"
    yield "cell", str(plan.cell)
    yield "task", f"{plan.task_id}, trial {plan.trial}"
    names = dict.fromkeys([plan.agent_label, plan.agent_llm, plan.agent_strategy])
    yield "agent", marked(", ".join(names), plan.agent_llm)
    user = [plan.user_llm, plan.user_strategy, *plan.user.marks().values()]
    yield (
        "user",
        plan.user_llm and marked(", ".join(dict.fromkeys(filter(None, user))), plan.user_llm),
    )
    yield "judge", episode.judge_llm and marked(episode.judge_llm, episode.judge_llm)
    shares = {
        "agent": episode.own_language_correctness,
        "user": episode.user_language_correctness,
    }
    scored = ", ".join(f"{side} {share:.0%}" for side, share in shares.items() if share is not None)
    yield (
        "language",
        scored
        and f"{scored} as expected" + (f", by {episode.lid_model}" if episode.lid_model else ""),
    )
    if calls := episode.columns.calls:
        cost = "cost unknown" if episode.cost is None else dollars(episode.cost)
        yield "calls", f"{calls:,}, {cost}, {duration(episode.duration or 0)}"


def ending_notes(episode: StoredEpisode) -> Iterator[str]:
    if ending := episode.termination_reason:
        token = f" ({episode.stop_token})" if episode.stop_token else ""
        outcome = "" if ending in NORMAL_ENDINGS else " That scores 0, and no check is made."
        yield f"Ended by {ending}{token}.{outcome}"
    if failure := episode.failure:
        yield f"Failure mode: {failure}."
        yield from episode.write_notes
    for code in episode.warnings:
        yield f"Warning {code}. {ADVICE.get(code, '')}"
    for check in episode.user_checks:
        yield f"Check {check}: the user {CHECKS[check]}."
    if has_stopped_early(episode):
        yield "An early stop: the user said yes and left, with an expected write untried."
    if fault := episode.fault:
        whose = f" of the {fault.role}" if fault.role else ""
        yield f"Fault{whose} ({fault.kind}): {fault.message}"
    if episode.published_reward is not None:
        yield f"Its file's published reward is {episode.published_reward:.3g}."
    if episode.redone:
        how = ", chosen by outcome" if episode.redone_by_outcome else ""
        first = (
            "had no score" if episode.first_reward is None else f"scored {episode.first_reward:.3g}"
        )
        yield f"Redone {counted(episode.redone, 'time')}{how}. Its first attempt {first}."
    made = episode.score.rescored
    if made.task_digest:
        yield "Scored against the pack's task of this id, which is not the one that was played."
    if not made.nl_assertions:
        yield "Scored with NL assertions left out."


def why_not_passed(episode: StoredEpisode) -> str:
    if fault := episode.fault:
        cause = ": ".join(filter(None, [fault.role, fault.kind]))
        return f"{episode.failure}; {cause}" if episode.failure else cause
    if episode.termination_reason not in NORMAL_ENDINGS:
        return "; ".join(map(str, filter(None, [episode.failure, episode.termination_reason])))
    reasons = []
    for check in episode.checks:
        if check.counted and not check.met:
            near = [
                f"({miss})" for miss in (ORDER_ONLY, FORMAT_ONLY) if check.detail.startswith(miss)
            ]
            reasons.append(" ".join([check.component, *near]))
    failure = episode.failure
    checks = ", ".join(dict.fromkeys(reasons))
    return f"{checks}; {failure}" if failure and checks else str(failure or checks)


def marked(name: str, *models: str | None) -> str:
    return f"{name} (simulated)" if any(map(is_scripted, models)) else name
