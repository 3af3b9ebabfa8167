"""The repairs of what store format 1 wrote, which a store of format 2 may have inherited.

They are made once, with the upgrade to format 3. Like a migration, their rules are frozen.
"""

import re
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.common.wording import counted
from seatau_harness.store.rows import literal, literals, pack, unpack, unpack_reply

_UNPROVEN = (
    "An earlier version scored this 0 without evidence that the fault was the agent's. "
    "Run the sweep again to play it on."
)
_FILTERED = re.compile(
    r"content[ _-]?(filter(?!_error)|policy|management|moderation)"
    r"|ResponsibleAIPolicyViolation|data_?inspection_?failed|inappropriate content"
    r"|requires moderation|was flagged|considered high risk|content exists risk"
    r"|violat\w+ (our|the) usage polic|content for safety reasons|PROHIBITED_CONTENT"
    r'|"error_type":\s*"refusal"',
    re.IGNORECASE,
)


class Repair(NamedTuple):
    """A change to some rows of a table, in SQL."""

    keys: int  # how many rows
    where: str
    values: dict[str, str]  # by column; with none, the rows go


def repair(connection: sqlite3.Connection) -> str | None:
    """Make the repairs, inside the upgrade's transaction. Returns what to tell the user."""
    repairs = find(connection, "main", every_call=True)
    for table, (_, where, values) in repairs.items():
        changes = ", ".join(f"{name} = {value}" for name, value in values.items())
        action = f"UPDATE {table} SET {changes}" if values else f"DELETE FROM {table}"
        connection.execute(f"{action} WHERE {where}")
    if "transcripts" not in repairs:
        return None
    return (
        f"Reopened {counted(repairs['transcripts'].keys, 'episode')} that an earlier version "
        "scored 0 without evidence that the fault was the agent's. When its sweep is run, each "
        "goes on from its last good reply."
    )


def find(connection: sqlite3.Connection, schema: str, *, every_call: bool) -> dict[str, Repair]:
    """Return the repairs that a store needs, by table.

    A reader has no need of `every_call`, which also finds faults that no score rests on.
    """
    behind_a_zero = f"""{schema}.transcripts t CROSS JOIN {schema}.episodes e USING (episode_id)
        CROSS JOIN {schema}.calls c ON c.owner = e.identity AND c.sweep = e.sweep
            AND c.fault = t.fault AND NOT c.rejected
            AND t.fault_role = 'agent' AND t.termination_reason IS NOT NULL"""
    zeros = dict(_unproven(connection, schema, behind_a_zero, "e.episode_id"))
    calls = dict(_unproven(connection, schema, f"{schema}.calls c")) if every_call else zeros
    judged = dict(_rejudged(connection, schema))
    bodies = " ".join(f"WHEN {literal(name)} THEN {literal(body)}" for name, body in judged.items())
    episodes = set(zeros.values())
    repairs = {
        "calls": _of("id", calls, rejected="1", confirmed="0"),
        "transcripts": _of(
            "episode_id", episodes, termination_reason="NULL", fault_message=literal(_UNPROVEN)
        ),
        "scores": _of("episode_id", episodes),
        "reviews": _of("episode_id", episodes),
        "sweeps": _of("name", judged, body=f"CASE name {bodies} END"),
    }
    return {table: one for table, one in repairs.items() if one.keys}


def _of(key: str, keys: Collection[int | str], **values: str) -> Repair:
    return Repair(len(keys), f"{key} IN {literals(keys)}", values)


def _unproven(
    connection: sqlite3.Connection, schema: str, source: str, beside: str = "NULL"
) -> Iterator[tuple[int, Any]]:
    """Yield the ids of the faults that were never checked, and do not prove themselves."""
    columns = [row[1] for row in connection.execute(f"PRAGMA {schema}.table_info(calls)")]
    unchecked = "c.confirmed IS NULL" if "confirmed" in columns else "true"
    faults = f"""SELECT c.id, {beside}, c.fault, c.body, c.completion_tokens, c.reasoning_tokens
        FROM {source} WHERE c.fault IS NOT NULL AND {unchecked} AND length(c.body)"""
    for key, other, *call in connection.execute(faults).fetchall():
        with suppress(ValueError):  # a damaged reply is named by whoever needs it
            if _lacks_evidence(*call):
                yield key, other


def _lacks_evidence(kind: str, body: bytes, completion: int | None, reasoning: int | None) -> bool:
    _, tool_calls, carried, finish_reason, fault = unpack_reply(body)
    message = fault[2] if fault else ""
    if message.startswith("The reply ended with the reason"):
        return "content_filter other" in message
    match kind:
        case "empty":
            return not (
                completion or reasoning or carried or (completion is None and finish_reason)
            )
        case "malformed":
            return any(arguments.strip() in ("", "null") for _, _, arguments, *_ in tool_calls)
        case "content_filter":
            return not _FILTERED.search(message)
    return kind == "context_overflow"  # it was never asked again


def _rejudged(connection: sqlite3.Connection, schema: str) -> Iterator[tuple[str, bytes]]:
    """Yield new bodies for sweeps whose verdicts all came from another judge than they name."""
    verdicts = f"""SELECT s.judge_llm, s.body
        FROM {schema}.episodes e CROSS JOIN {schema}.scores s USING (episode_id)
        WHERE e.sweep = ? AND s.judge_llm IS NOT NULL AND s.reward IS NOT NULL"""
    for name, body in connection.execute(f"SELECT name, body FROM {schema}.sweeps").fetchall():
        with (
            suppress(ValueError),
            closing(connection.execute(verdicts, [name])) as rows,
        ):
            sweep = unpack(body)
            judges = (_judge(model, score, sweep["judge"]) for model, score in rows)
            first = next(judges, sweep["judge"])
            is_other = sweep["origin"] == "sweep" and first != sweep["judge"]
            if is_other and all(judge == first for judge in judges):
                yield name, pack(sweep | {"judge": first})


def _judge(model: str, score: bytes, on_record: Json) -> Json:
    noted = (unpack(score)[0].get("info") or {}).get("rescored")
    args = noted.get("judge_llm_args") if isinstance(noted, dict) else None
    return {"model": model, "args": on_record.get("args") if args is None else args}
