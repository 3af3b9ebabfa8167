"""Making rows to write, and packing their bodies. Any process can make one for the writer."""

import json
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from operator import attrgetter
from typing import Any, NamedTuple

from isal import isal_zlib

from seatau_harness.common.jsontext import Json, decode, encode, well_formed
from seatau_harness.common.secrets import safe_error
from seatau_harness.domains.messages import Message, Termination, ToolCall, stop_token
from seatau_harness.metrics.rewards.score import Fault, Score
from seatau_harness.metrics.speech.ticks import Timeline
from seatau_harness.store.schema import Call, Calls, Planned
from seatau_harness.store.values import Review, Sweep, digest_of

_read_json = json.JSONDecoder().raw_decode  # `json.loads` without its search for white space
LONGEST_FAULT = 2000
LONGEST_PLAIN_REPLY = 1000  # bytes
PLAN_COLUMNS = tuple(one.name for one in fields(Planned))
_CALL = tuple(one.name for one in fields(Call) if one.name != "id")  # a copy is a new row
_CALL_FLAGS = [one.name for one in fields(Call) if one.type in (bool, bool | None)]
plan_values, _call_values = attrgetter(*PLAN_COLUMNS), attrgetter(*_CALL)


class Row(NamedTuple):
    """Replaces the row that has the same key."""

    table: str
    columns: tuple[str, ...]
    values: tuple[Any, ...]


def _row(table: str, **values: Any) -> Row:
    return Row(table, tuple(values), tuple(values.values()))


def literal(value: int | str | bytes | None) -> str:
    """Return a value as SQL, for where no parameter can stand. Text is spelt in hexadecimal."""
    if isinstance(value, str):
        return f"CAST({literal(value.encode(errors='surrogatepass'))} AS TEXT)"
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    return "NULL" if value is None else str(value)


def literals(values: Iterable[int | str]) -> str:
    return f"({', '.join(map(literal, values))})"


def pack(value: Any) -> bytes:
    return zlib.compress(encode(value), 1)


def unpack(body: bytes) -> Any:
    try:
        return decode(isal_zlib.decompress(body))  # twice as fast as zlib
    except isal_zlib.error as error:  # type: ignore[misc]
        raise ValueError(error) from None


def pack_reply(content: Any, calls: Any, carried: Json, *ending: Any, audio: bytes = b"") -> bytes:
    """A short reply is plain JSON, as all are in format 1. A long one is compressed.

    OpenRouter gives the reasoning twice, too far apart for zlib to notice. So that text goes first,
    and a NUL, which JSON never holds, stands for each copy. Audio follows plain JSON and a NUL.
    """
    body = encode([content, calls, carried, *ending])
    if audio:
        return body + b"\0" + audio
    if len(body) <= LONGEST_PLAIN_REPLY:
        return body
    reasoning = carried.get("reasoning") or carried.get("reasoning_content")
    repeated = encode(reasoning) if reasoning else b""
    return zlib.compress(b"\0".join([repeated, *(body.split(repeated) if repeated else [body])]))


def unpack_reply(body: bytes) -> Any:
    """A call's content, tool calls, carried fields, finish reason and fault."""
    if body.startswith(b"["):
        return decode(body.partition(b"\0")[0])
    try:
        repeated, *pieces = zlib.decompress(body).split(b"\0")
    except zlib.error as error:
        raise ValueError(error) from None
    return decode(repeated.join(pieces))


def audio_of(body: bytes) -> bytes:
    """Return a call's audio, in mu-law, if it has any."""
    return body.partition(b"\0")[2] if body.startswith(b"[") else b""


def sweep_row(sweep: Sweep) -> Row:
    return _row("sweeps", name=sweep.name, body=pack(asdict(sweep)))


def snapshot_row(sweep: str, snapshot: Json) -> Row:
    return _row("snapshots", sweep=sweep, body=pack(snapshot))


def reservation_row(sweep: str, dollars: float) -> Row:
    return _row("reservations", sweep=sweep, dollars=dollars)


def document_row(document: Json) -> tuple[str, Row]:
    """The digest by which episodes name this document, and its row."""
    digest = digest_of(document)
    return digest, _row("documents", digest=digest, body=pack(document))


def episode_row(plan: Planned) -> Row:
    return Row("episodes", PLAN_COLUMNS, plan_values(plan))


def call_row(call: Call) -> Row:
    return Row("calls", _CALL, _call_values(call))


def starts_row(episode_id: str, times: int) -> Row:
    return _row("starts", episode_id=episode_id, times=times)


def call_from(values: Sequence[Any]) -> Call:
    """Return the call in a row of `calls`. SQLite keeps its flags as numbers."""
    stored = dict(zip(Calls.columns, values, strict=True))
    stored |= {name: bool(stored[name]) for name in _CALL_FLAGS if stored[name] is not None}
    return Call(**stored)


def review_row(review: Review) -> Row:
    return _row("reviews", **review._asdict() | {"body": pack(review.body)})


def original_row(episode_id: str, original: Json) -> Row:
    return _row("originals", episode_id=episode_id, body=pack(original))


def transcript_row(
    episode_id: str,
    messages: Sequence[Message],
    termination: Termination | None,
    *,
    fault: Fault | None = None,
    started_at: float | None = None,
    duration: float | None = None,
    published_reward: float | None = None,
    warnings: Sequence[str] | None = None,
    timeline: Timeline | None = None,
) -> Row:
    """With no termination the episode has failed, and these are its messages so far."""
    token = stop_token(messages[-1]) if messages and termination == "user_stop" else None
    return _row(
        "transcripts",
        episode_id=episode_id,
        termination_reason=termination,
        stop_token=token,
        **_fault_columns(fault),
        started_at=started_at,
        duration=duration,
        published_reward=published_reward,
        warnings=None if warnings is None else " ".join(warnings),
        body=pack([_packed_message(message) for message in messages]),
        ticks=pack(timeline.packed()) if timeline else None,
    )


def score_row(episode_id: str, score: Score) -> Row:
    columns = {name: getattr(score, name) for name in score.__slots__}
    info, differences, labels, fault = map(columns.pop, ("info", "differences", "labels", "fault"))
    return _row(
        "scores",
        episode_id=episode_id,
        reward=info.get("reward"),
        **columns,
        **_fault_columns(fault),
        body=pack([info or None, differences, [tuple(label) for label in labels]]),
    )


def _fault_columns(fault: Fault | None) -> dict[str, Any]:
    kind, role, message = fault or (None, None, None)
    text = message and well_formed(safe_error(message)[:LONGEST_FAULT])
    return {"fault": kind, "fault_role": role, "fault_message": text}


def _packed_message(message: Message) -> tuple[Any, ...]:
    if message.role == "tool":
        return ("tool", message.content, message.call_id, message.requestor, message.error)
    # Arguments are text here, which keeps every number exactly as the model wrote it.
    calls = [(c.id, c.name, json.dumps(c.arguments), c.requestor) for c in message.tool_calls]
    heard = () if message.heard is None else (message.heard,)
    return (message.role, message.content, calls, *heard)


def unpack_messages(body: bytes) -> list[Message]:
    return messages_of(unpack(body))


def messages_of(packed: list[Any]) -> list[Message]:
    messages = []
    for one in packed:
        if one[0] == "tool":
            role, content, call_id, requestor, error = one
            messages.append(Message(role, content, (), call_id, requestor, error))
        elif len(one) > 3:
            messages.append(Message(one[0], one[1], heard=one[3]))
        else:
            role, content, calls = one
            messages.append(Message(role, content, tuple(map(_call_of, calls)) if calls else ()))
    return messages


def _call_of(packed: list[Any]) -> ToolCall:
    call_id, name, arguments, requestor = packed
    return ToolCall(call_id, name, _read_json(arguments)[0], requestor)
