"""The rows of each result table, by column name. Work for columns that nobody wants is skipped."""

import json
from collections.abc import Callable, Iterator, Set

from sqlalchemy import select
from sqlmodel import col

from seatau_harness.common.jsontext import Json, encode
from seatau_harness.metrics.explain import explain
from seatau_harness.results.episode import simulated_contestants
from seatau_harness.results.selection import Selection
from seatau_harness.store.connection import StoreError
from seatau_harness.store.records import Review, Sweep, Totals, total_cost
from seatau_harness.store.rows import unpack_reply
from seatau_harness.store.schema import Attempts, Calls
from seatau_harness.store.store import Store, earlier_attempts

Rows = Iterator[Json]

_ROLES = ("agent", "user", "judge")
_TOKENS = [name for name in Totals._fields if name.endswith("tokens")]
_SUMMED = frozenset(Totals._fields) | {f"{role}_cost" for role in _ROLES}
_FAILURE = ("failure_mode", "failure_tool", "failure_argument")
_LABELLED = frozenset(("detected_language", "confidence", "expected_language_match"))
_CALLS_A_PAGE = 4096
_REPLIES_A_PAGE = 256  # a reasoning model's are tens of kilobytes each
_JSON = json.JSONEncoder(ensure_ascii=False)  # which keeps every number as the model wrote it


def episodes(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    totals = store.totals(sweep.name) if wanted & _SUMMED else {}
    stored = store.episodes(sweep.name)
    simulated = simulated_contestants(stored)
    for episode in stored:
        plan = episode.plan
        by_role = [totals.get((plan.identity, role), Totals()) for role in _ROLES]
        row = episode.columns._asdict() | Totals.sum(by_role)._asdict()
        row |= {f"{role}_cost": total.cost for role, total in zip(_ROLES, by_role, strict=True)}
        if sweep.origin != "sweep" and wanted & _SUMMED:
            row |= _as_published(episode.original, row)
        if "warnings" in wanted:
            row["warnings"] = episode.warnings
        if wanted & set(_FAILURE) and (failure := episode.failure):
            row |= zip(_FAILURE, failure, strict=True)
        if plan.domain == "banking_knowledge":
            row["retrieval_config"] = sweep.retrieval.get("retrieval_config")
        row["early_stop"] = bool(episode.early_stop)
        row["protocol"], row["edition"] = sweep.protocol, sweep.edition
        row["simulated"] = (plan.agent_label, plan.user_strategy) in simulated
        yield row


def _as_published(original: Json, summed: Json) -> Json:
    """An imported file may give an episode's costs without its calls, or neither."""
    costs = {f"{role}_cost": original.get(f"{role}_cost") for role in ("agent", "user")}
    tokens = {name: summed[name] or None for name in _TOKENS}
    return costs | tokens | {"cost": total_cost([*costs.values(), summed["judge_cost"]])}


def messages(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    for episode in store.episodes(sweep.name):
        labels = {one.turn_idx: one for one in episode.score.labels} if wanted & _LABELLED else {}
        for turn, message in enumerate(episode.messages):
            row: Json = {
                "episode_id": episode.plan.episode_id,
                "turn_idx": turn,
                "role": message.role,
                "content": message.content,
                "is_greeting": not turn and episode.is_greeted,
            }
            if message.role == "tool":
                row["tool_call_id"] = message.call_id
                row["requestor"], row["error"] = message.requestor, message.error
            elif message.tool_calls and "tool_calls" in wanted:
                row["tool_calls"] = _JSON.encode(message.to_json(0)["tool_calls"])
            if found := labels.get(turn):
                accepted = episode.context.labels_of(message.role)
                row["detected_language"], row["confidence"] = found.label, found.confidence
                row["expected_language_match"] = found.label in accepted
            yield row


def calls(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    owners = {one.plan.identity: one.plan.episode_id for one in store.episodes(sweep.name)}
    shown, attempts = (
        set(owners.values()),
        earlier_attempts(sweep.name, Attempts.identity, Attempts.episode_id),
    )
    set_aside = {owner: key for owner, key in store.read(attempts) if key in shown}
    owners |= set_aside
    is_filtered = isinstance(store, Selection)
    columns = Calls.columns(without=() if "reply" in wanted else ("body",))
    most = _REPLIES_A_PAGE if "reply" in wanted else _CALLS_A_PAGE
    statement = select(*columns).filter_by(sweep=sweep.name).order_by("id").limit(most)
    last = 0
    while page := store.read(statement.where(col(Calls.id) > last)):
        last, names = page[-1].id, page[-1]._fields
        for values in page:
            row = dict(zip(names, values, strict=True))
            row["episode_id"], row["set_aside"] = (
                owners.get(row["owner"]),
                row["owner"] in set_aside,
            )
            if is_filtered and not row["episode_id"]:
                continue
            try:
                row["reply"] = _reply(row["body"]) if row.get("body") else None
            except ValueError:
                raise StoreError(f"The store {store.path} is damaged: call {row['id']}.") from None
            yield row


def _reply(body: bytes) -> bytes:
    content, tool_calls, carried, finish_reason, _ = unpack_reply(body)
    tool_calls = [
        {"id": call_id, "name": name, "arguments": arguments, **(extra or {})}
        for call_id, name, arguments, extra in tool_calls
    ]
    reply = {"content": content, "tool_calls": tool_calls, "finish_reason": finish_reason}
    return encode(reply | (carried or {}))


def checks(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    for episode in store.episodes(sweep.name):
        found = explain(episode.score.info, episode.score.differences)
        if "detail" in wanted and not all(check.met for check in found):
            found = episode.checks  # which reads the transcript
        for check in found:
            yield {"episode_id": episode.plan.episode_id, **check._asdict()}


def reviews(store: Store, sweep: Sweep, wanted: Set[str]) -> Rows:
    for episode in store.episodes(sweep.name):
        for review in episode.reviews:
            for finding in _findings(review):
                yield review._asdict() | {"labelled_by": "model"} | finding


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
