"""The `checks` and `reviews` tables: why each episode ended as it did."""

from collections.abc import Sequence
from typing import Any

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.diagnosis.explain import Check, explain, needs_transcript
from seatau_harness.metrics.stats.passk import is_pass
from seatau_harness.results.tables.arrays import Columns, transposed
from seatau_harness.results.tables.pages import Unpacked, body_of
from seatau_harness.results.tables.schemas import SCHEMAS
from seatau_harness.store.rows import messages_of
from seatau_harness.store.store import Store

_UNREAD = Message("tool")
_REVIEWS = """SELECT episode_id, kind, review_llm, body FROM reviews
    WHERE episode_id IN ({}) ORDER BY rowid"""


def check_columns(store: Store, page: Sequence[Unpacked]) -> Columns:
    episode_ids: list[str] = []
    checks: list[Check] = []
    for one in page:
        messages = _agent_texts_and_calls(one.messages) if needs_transcript(one.info) else ()
        checks += (found := explain(one.info, one.differences, messages))
        episode_ids += [one.episode_id] * len(found)
    return transposed(Check._fields, checks) | {"episode_id": episode_ids}


def _agent_texts_and_calls(packed: list[list[Any]]) -> list[Message]:
    """Returns the transcript as far as checks read it. Other messages only keep their places."""
    places = [
        turn
        for turn, fields in enumerate(packed)
        if fields[0] == "assistant" or (fields[0] == "user" and fields[2])
    ]
    messages = [_UNREAD] * len(packed)
    for turn, message in zip(places, messages_of([packed[turn] for turn in places]), strict=True):
        messages[turn] = message
    return messages


def review_columns(store: Store, page: Sequence[Unpacked]) -> Columns:
    """A failure that has since been scored as a pass is nobody's fault, so has no attribution."""
    keys = [one.episode_id for one in page]
    stored = store.query(_REVIEWS.format(",".join("?" * len(keys))), *keys)
    by_episode = grouped(stored, lambda row: row[0])
    rows = [
        {"episode_id": key, "kind": kind, "review_llm": model, "labelled_by": "model"} | finding
        for one in page
        for key, kind, model, body in by_episode.get(one.episode_id, ())
        if kind != "attribution" or one.reward is None or not is_pass(one.reward)
        for finding in _findings(kind, body_of(store, body, key, "reviews"))
    ]
    return {name: [row.get(name) for row in rows] for name in SCHEMAS["reviews"].names[1:]}


def _findings(kind: str, body: Json) -> list[Json]:
    if kind == "auth":
        return [{"auth_status": body["status"], "reasoning": body.get("reasoning")}]
    if kind == "attribution":
        fault = {"fault_owner": body["owner"], "fault_type": body.get("fault_type")}
        return [fault | {"reasoning": body.get("description")}]
    summary = {"summary": body.get("summary")}
    if kind == "language":
        return [{"source": "agent", **rating, **summary} for rating in body["ratings"]]
    return [
        {"source": "user", **error, **summary, "tags": error.get("error_tags")}
        for error in body.get("errors") or ()
    ] or [summary]
