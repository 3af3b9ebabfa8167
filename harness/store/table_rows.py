"""The rows of each result table, with their values in the order of its columns.

No cursor stays open for long: on a network file system that would block a running sweep.
"""

import json
from collections.abc import Callable, Iterator, Sequence, Set
from functools import cache
from typing import Any

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.explain import explain
from seatau_harness.store.columns import SCHEMAS
from seatau_harness.store.connection import StoreError
from seatau_harness.store.records import Review, Sweep, Totals, simulated_contestants
from seatau_harness.store.store import Store

Rows = Iterator[tuple[Any, ...]]
_ROLES = ("agent", "user", "judge")
_SUMMED = frozenset(Totals._fields) | {f"{role}_cost" for role in _ROLES}
_LABELLED = frozenset(("detected_language", "confidence", "expected_language_match"))
_CALLS_A_PAGE = 4096
_JSON = json.JSONEncoder(ensure_ascii=False)  # which keeps every number as the model wrote it


def episodes(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    totals = store.totals(sweep.name) if wanted & _SUMMED else {}
    columns = SCHEMAS["episodes"].names
    stored = list(store.episodes(sweep.name))
    simulated = simulated_contestants(stored)
    for episode in stored:
        plan = episode.plan
        by_role = [totals.get((plan.identity, role), Totals()) for role in _ROLES]
        fields = plan._asdict() | episode._asdict()
        fields |= zip(Totals._fields, map(_sum, zip(*by_role, strict=True)), strict=True)
        fields |= {f"{role}_cost": total.cost for role, total in zip(_ROLES, by_role, strict=True)}
        if sweep.origin != "sweep" and wanted & _SUMMED:
            fields |= _as_published(store.original(plan.episode_id), fields)
        fields["fault"], fields["fault_role"], fields["fault_message"] = episode.fault or [None] * 3
        fields["protocol"] = sweep.protocol
        fields["simulated"] = (plan.agent_label, plan.user_strategy) in simulated
        yield tuple(fields[column] for column in columns)


def _as_published(original: Json | None, summed: Json) -> Json:
    """An imported file may give an episode's costs without its calls, or neither."""
    if original is None:
        return {}
    costs = {f"{role}_cost": original.get(f"{role}_cost") for role in ("agent", "user")}
    tokens = {name: summed[name] or None for name in Totals._fields if name.endswith("tokens")}
    return costs | tokens | {"cost": _sum([*costs.values(), summed["judge_cost"]])}


def _sum(values: Sequence[Any]) -> Any:
    return None if None in values else sum(values)


def messages(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    @cache
    def accepted(context_digest: str) -> dict[str, list[str]]:
        context = store.context(context_digest)
        return {"assistant": context.agent_labels, "user": context.user_labels}

    @cache
    def has_history(task_digest: str) -> bool:
        return bool(Task.model_validate(store.document(task_digest)).history)

    for episode in list(store.episodes(sweep.name)):
        plan = episode.plan
        labels = store.assessment(plan.episode_id).labels if wanted & _LABELLED else []
        found = {turn: label for turn, *label in labels}
        for turn, message in enumerate(store.messages(plan.episode_id)):
            role, is_result = message.role, message.role == "tool"
            language, confidence = found.get(turn, (None, None))
            opens = not turn and role == "assistant" and not message.tool_calls
            yield (
                sweep.name,
                plan.episode_id,
                turn,
                role,
                message.content,
                _tool_calls(message) if message.tool_calls and "tool_calls" in wanted else None,
                message.call_id if is_result else None,
                message.requestor if is_result else None,
                message.error if is_result else None,
                opens and plan.user_strategy is not None and not has_history(plan.task_digest),
                language,
                confidence,
                None if language is None else language in accepted(plan.context_digest)[role],
            )


def _tool_calls(message: Message) -> str:
    return _JSON.encode(message.to_json(0)["tool_calls"])


def calls(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    owners = dict(
        store.query("SELECT identity, episode_id FROM episodes WHERE sweep = ?", sweep.name)
    )
    stored = ", ".join(SCHEMAS["calls"].names[2:-1])
    statement = f"""SELECT id, owner, {stored}, {"body" if "reply" in wanted else "NULL"} FROM calls
        WHERE sweep = ? AND id > ? ORDER BY id LIMIT {_CALLS_A_PAGE}"""
    last = 0
    while page := list(store.query(statement, sweep.name, last)):
        last = page[-1][0]
        for row in page:
            try:
                reply = _reply(row[-1]) if row[-1] else None
            except ValueError:
                raise StoreError(f"The store {store.path} is damaged: call {row[0]}.") from None
            yield sweep.name, owners.get(row[1]), *row[2:-1], reply


def _reply(body: bytes) -> bytes:
    content, tool_calls, carried, finish_reason, _ = decode(body)
    tool_calls = [
        {"id": call_id, "name": name, "arguments": arguments, **(extra or {})}
        for call_id, name, arguments, extra in tool_calls
    ]
    reply = {"content": content, "tool_calls": tool_calls, "finish_reason": finish_reason}
    return encode(reply | (carried or {}))


def checks(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    for episode_id in [e.plan.episode_id for e in store.episodes(sweep.name)]:
        reward_info, differences, _ = store.assessment(episode_id)
        if reward_info:
            found = explain(reward_info, differences)
            if "detail" in wanted and not all(check.met for check in found):
                found = explain(reward_info, differences, store.messages(episode_id))
            for check in found:
                yield sweep.name, episode_id, *check


def reviews(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    statement = """SELECT episode_id FROM episodes WHERE sweep = ?
        AND episode_id IN (SELECT episode_id FROM reviews) ORDER BY rowid"""
    columns = SCHEMAS["reviews"].names
    for (episode_id,) in list(store.query(statement, sweep.name)):
        for review in store.reviews(episode_id):
            common = review._asdict() | {"sweep": sweep.name, "labelled_by": "model"}
            for finding in _findings(review):
                yield tuple(map((common | finding).get, columns))


def _findings(review: Review) -> list[Json]:
    body = review.body
    if review.kind == "auth":
        return [{"auth_status": body["status"], "reasoning": body.get("reasoning")}]
    if review.kind == "attribution":
        fault = {"fault_owner": body["owner"], "fault_type": body.get("fault_type")}
        return [fault | {"reasoning": body.get("description")}]
    summary = {"summary": body.get("summary")}
    return [
        {"source": "user", **error, **summary, "tags": error.get("error_tags")}
        for error in body.get("errors") or ()
    ] or [summary]


ROWS: dict[str, Callable[[Store, Sweep, Set[str]], Rows]] = {
    "episodes": episodes,
    "messages": messages,
    "calls": calls,
    "checks": checks,
    "reviews": reviews,
}
