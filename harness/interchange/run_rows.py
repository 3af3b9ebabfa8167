"""A run's simulations as rows of a store.

Whatever no table has a place for goes into the episode's original, so that an export gives it back.
"""

from collections.abc import Iterator

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.interchange.runs import ImportedRun, timeline_of
from seatau_harness.interchange.tau2_shapes import OURS, REVIEW_KEYS, Simulation
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.review.tags import with_normal_tags
from seatau_harness.metrics.rewards.score import Fault, Score, stopped_early
from seatau_harness.store.rows import (
    Row,
    call_row,
    original_row,
    score_row,
    transcript_row,
)
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.values import UNKNOWN, Review, digest_of

_IN_TABLES = {"task_id", "trial", "termination_reason", "messages", OURS}
_IN_MESSAGES = {"role", "content", "tool_calls", "turn_idx", "id", "requestor", "error"}
_NO_REWARD = Fault("scoring", None, "The imported file gives no reward.")


def has_failed(simulation: Simulation) -> bool:
    return simulation.termination_reason == "infrastructure_error"


def messages_of(simulation: Simulation) -> list[Message]:
    return [Message.from_json(turn.completed()) for turn in simulation.messages or ()]


def fingerprint(messages: list[Message]) -> str:
    return digest_of([message.to_json(0) for message in messages])


def run_document(run: ImportedRun) -> Json:
    return {"timestamp": run.timestamp, "info": run.info.written(), "task_ids": list(run.tasks)}


def simulation_rows(plan: Planned, simulation: Simulation, run_digest: str) -> Iterator[Row]:
    ours, messages = simulation.seatau_harness, messages_of(simulation)
    failed = has_failed(simulation)
    scored = None if failed else simulation.reward_info
    cause = str((simulation.info or {}).get("error") or "The simulation failed.")
    yield transcript_row(
        plan.episode_id,
        messages,
        None if failed else simulation.termination_reason,
        fault=ours.stored_fault or (Fault("infrastructure", None, cause) if failed else None),
        started_at=simulation.started_at,
        duration=simulation.duration,
        published_reward=scored.reward if scored else None,
        timeline=(timeline := timeline_of(simulation)),
    )
    in_tables = _IN_TABLES | _reviewed(simulation).keys() | ({"ticks"} if timeline else set())
    original = simulation.written(without=in_tables)
    turns = [turn.written(without=_IN_MESSAGES) for turn in simulation.messages or ()]
    yield original_row(plan.episode_id, original | {"messages": turns, "run": run_digest})
    if failed:
        return
    yield from _call_rows(plan, simulation)
    if scored is None:
        yield score_row(plan.episode_id, Score(fault=_NO_REWARD))
        return
    language = scored.info.language_correctness if scored.info else None
    differences = [difference.written() for difference in ours.differences]
    score = Score(
        original["reward_info"],
        differences,
        list(map(TurnLabel._make, ours.labels)),
        agent_language_correctness=language.score if language else ours.agent_language_correctness,
        user_language_correctness=ours.user_language_correctness,
        early_stop=stopped_early(messages, original["reward_info"]),
        judge_llm=ours.judge_llm or (UNKNOWN if scored.nl_assertions else None),
        lid_model=ours.lid_model,
    )
    yield score_row(plan.episode_id, score)


def _call_rows(plan: Planned, simulation: Simulation) -> Iterator[Row]:
    """They count as reused: no budget of ours paid for them."""
    paid = [
        (i, turn) for i, turn in enumerate(simulation.messages or ()) if turn.usage or turn.cost
    ]
    for number, (turn_idx, turn) in enumerate(paid, 1):
        role, model = ("user", plan.user_llm) if turn.role == "user" else ("agent", plan.agent_llm)
        yield call_row(
            Call(
                sweep=plan.sweep,
                owner=plan.identity,
                role=role,
                model=model or UNKNOWN,
                number=number,
                turn_idx=turn_idx,
                reused=True,
                prompt_tokens=turn.usage.prompt_tokens if turn.usage else None,
                completion_tokens=turn.usage.completion_tokens if turn.usage else None,
                cost=turn.cost,
                seconds=turn.generation_time_seconds,
            )
        )


def reviews_of(episode_id: str, simulation: Simulation) -> Iterator[Review]:
    for key, kind in _reviewed(simulation).items():
        body = getattr(simulation, key).written()
        for error in body.get("errors", ()):
            source = "user" if kind == "user" else error.setdefault("source", UNKNOWN)
            error |= with_normal_tags(error, source)
            if severity := error.pop("raw_severity", None):
                error["severity"] = severity
        model = simulation.seatau_harness.review_llms.get(kind, UNKNOWN)
        yield Review(episode_id, kind, model, body)


def _reviewed(simulation: Simulation) -> dict[str, str]:
    """The key and kind of each real review."""
    found = ((key, kind, getattr(simulation, key)) for kind, key in REVIEW_KEYS.items())
    return {
        key: kind
        for key, kind, review in found
        if review and not getattr(review, "is_placeholder", False)
    }
