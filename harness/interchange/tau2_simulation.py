"""An episode as a simulation of tau2's `results.json`."""

from datetime import datetime
from itertools import count

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import without_addresses
from seatau_harness.interchange.tau2_shapes import OURS, REVIEW_KEYS
from seatau_harness.interchange.tau2_ticks import written_ticks
from seatau_harness.metrics.rewards.score import Fault
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.schema import Call
from seatau_harness.store.values import Review, total_cost


def local_time(seconds: float | None) -> str:
    return datetime.fromtimestamp(seconds).isoformat() if seconds else ""


def simulation_of(episode: StoredEpisode) -> Json:
    plan = episode.plan
    start, duration = episode.started_at, episode.duration or 0.0
    end = local_time(start + duration) if start and 0 <= duration < 1e9 else ""
    fields: Json = {
        "id": plan.episode_id,
        "task_id": plan.task_id,
        "timestamp": end,
        "start_time": local_time(start),
        "end_time": end,
        "duration": duration,
        "termination_reason": episode.termination_reason or "infrastructure_error",
        "trial": plan.trial,
        "seed": plan.seed,
    }
    fault = episode.fault and episode.fault._replace(
        message=without_addresses(episode.fault.message)
    )
    ours: Json = {"fault": fault and list(fault)}
    original = dict(episode.original)  # the episode keeps its own
    if not original and episode.status != "scored":
        return fields | _failure(fault) | {OURS: ours}

    messages = [m.to_json(turn) for turn, m in enumerate(episode.messages)]
    if not original:
        calls = episode.calls
        for role in ("agent", "user"):
            fields[f"{role}_cost"] = total_cost(call.cost for call in calls if call.role == role)
        fields["policy"] = episode.context.policy
        extras = _accounts(messages, calls, start)
    else:
        extras = original.pop("messages")
        del original["run"]
        fields |= {key: value for key, value in original.items() if value or key not in fields}
    reviews = {r.kind: r for r in episode.reviews if r.kind in REVIEW_KEYS}
    ours |= {
        "differences": episode.score.differences,
        "labels": list(map(list, episode.score.labels)),
        "agent_language_correctness": episode.agent_language_correctness,
        "user_language_correctness": episode.user_language_correctness,
        "judge_llm": episode.judge_llm,
        "lid_model": episode.lid_model,
        "review_llms": {kind: review.review_llm for kind, review in reviews.items()},
    }
    said: Json = {"messages": [one | extra for one, extra in zip(messages, extras, strict=True)]}
    if timeline := episode.timeline:
        times = (local_time((start or 1.0) + at * timeline.tick_seconds) for at in count())
        said = {"mode": "full_duplex", "messages": None, "ticks": written_ticks(timeline, times)}
    return {
        **fields,
        "reward_info": episode.score.info or None,
        **said,
        **{REVIEW_KEYS[kind]: _review(review) for kind, review in reviews.items()},
        OURS: ours,
    }


def _failure(fault: Fault | None) -> Json:
    kind, _, message = fault or ("unscored", None, "The episode is not scored yet.")
    return {
        "duration": 0.0,
        "termination_reason": "infrastructure_error",
        "reward_info": None,
        "messages": [],
        "info": {"error": message, "error_type": kind},
    }


def _accounts(messages: list[Json], calls: list[Call], start: float | None) -> list[Json]:
    """Each message's time, cost and tokens. tau2 sorts by time, so times never go back."""
    by_turn = grouped(calls, lambda call: call.turn_idx)
    accounts, now = [], start or 0.0
    for turn, message in enumerate(messages):
        own = by_turn.get(turn, [])
        now = max([now, *(call.finished_at or 0.0 for call in own)])
        account: Json = {"timestamp": local_time(now)}
        if message["role"] != "tool":
            account["cost"] = total_cost(call.cost for call in own)
        if own:
            account["usage"] = {
                "prompt_tokens": sum(call.prompt_tokens or 0 for call in own),
                "completion_tokens": sum(call.completion_tokens or 0 for call in own),
            }
        if own and message["role"] == "assistant":
            account["generation_time_seconds"] = sum(call.seconds or 0.0 for call in own)
        accounts.append(account)
    return accounts


def _review(review: Review) -> Json:
    if review.kind != "user":
        return review.body
    errors = [
        # In a review of the user alone, tau2 accepts no finer severity than `critical`.
        error | {"severity": "critical", "raw_severity": error["severity"]}
        if (error.get("severity") or "").startswith("critical_")
        else error
        for error in review.body.get("errors", ())
    ]
    return review.body | {"errors": errors}
