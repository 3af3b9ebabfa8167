"""The columns of the result tables. Users depend on them: add, but never rename or retype."""

import pyarrow as pa

from seatau_harness.metrics.speech.hearing import Hearing
from seatau_harness.metrics.speech.interaction import METRICS

TEXT, COUNT, NUMBER, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()
TIME = pa.timestamp("us", tz="UTC")
WORDS = pa.list_(TEXT)
_TOKENS = dict.fromkeys(
    ("prompt_tokens", "cached_tokens", "completion_tokens", "reasoning_tokens"), COUNT
)


def _table(**columns: pa.DataType) -> pa.Schema:
    return pa.schema({"sweep": TEXT, "episode_id": TEXT} | columns)


SCHEMAS: dict[str, pa.Schema] = {
    "episodes": _table(
        scenario=TEXT,
        domain=TEXT,
        language=TEXT,
        tool_mix=TEXT,
        agent_label=TEXT,
        agent_llm=TEXT,
        agent_strategy=TEXT,
        user_llm=TEXT,
        user_strategy=TEXT,
        task_id=TEXT,
        trial=COUNT,
        seed=COUNT,
        protocol=TEXT,
        simulated=FLAG,
        status=TEXT,
        termination_reason=TEXT,
        stop_token=TEXT,
        early_stop=FLAG,
        reward=NUMBER,
        published_reward=NUMBER,
        agent_language_correctness=NUMBER,
        user_language_correctness=NUMBER,
        judge_llm=TEXT,
        lid_model=TEXT,
        fault=TEXT,
        fault_role=TEXT,
        fault_message=TEXT,
        started_at=TIME,
        duration=NUMBER,
        calls=COUNT,
        **_TOKENS,
        cost=NUMBER,
        spent=NUMBER,
        agent_cost=NUMBER,
        user_cost=NUMBER,
        judge_cost=NUMBER,
        edition=TEXT,
        retrieval_config=TEXT,
        split=TEXT,
        warnings=WORDS,
        failure_mode=TEXT,
        failure_tool=TEXT,
        failure_argument=TEXT,
        redone=COUNT,
        persona=TEXT,
        channel=TEXT,
        redone_by_outcome=FLAG,
        first_reward=NUMBER,
        user_checks=WORDS,
        started_over=COUNT,
        speech_cost=NUMBER,
        **dict.fromkeys(Hearing._fields, COUNT),
        ticks=COUNT,
        late_ticks=COUNT,
        **dict.fromkeys(METRICS, NUMBER),
        stopped=FLAG,
    ),
    "messages": _table(
        turn_idx=COUNT,
        role=TEXT,
        content=TEXT,
        tool_calls=TEXT,
        tool_call_id=TEXT,
        requestor=TEXT,
        error=FLAG,
        is_greeting=FLAG,
        detected_language=TEXT,
        confidence=NUMBER,
        expected_language_match=FLAG,
        heard=TEXT,
    ),
    "calls": _table(
        role=TEXT,
        model=TEXT,
        host=TEXT,
        number=COUNT,
        draw=COUNT,
        turn_idx=COUNT,
        rejected=FLAG,
        reused=FLAG,
        fault=TEXT,
        **_TOKENS,
        cost=NUMBER,
        seconds=NUMBER,
        finished_at=TIME,
        reply=TEXT,
        cache_write_tokens=COUNT,
        cache_saving=NUMBER,
        service_tier=TEXT,
        reserved=NUMBER,
        set_aside=FLAG,
    ),
    "checks": _table(
        component=TEXT, name=TEXT, met=FLAG, counted=FLAG, tool_type=TEXT, detail=TEXT
    ),
    "reviews": _table(
        kind=TEXT,
        review_llm=TEXT,
        labelled_by=TEXT,
        summary=TEXT,
        source=TEXT,
        severity=TEXT,
        turn_idx=COUNT,
        tags=WORDS,
        raw_tags=WORDS,
        reasoning=TEXT,
        correct_behavior=TEXT,
        auth_status=TEXT,
        fault_owner=TEXT,
        fault_type=TEXT,
        aspect=TEXT,
        rating=COUNT,
        quote=TEXT,
    ),
}
