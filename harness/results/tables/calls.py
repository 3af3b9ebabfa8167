"""The `calls` table."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from seatau_harness.common.jsontext import decode, encode
from seatau_harness.results.reader import Results
from seatau_harness.results.tables.arrays import Columns, transposed
from seatau_harness.results.tables.schemas import NUMBER, SCHEMAS, TIME
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import unpack_reply
from seatau_harness.store.schema import Call
from seatau_harness.store.store import Store

CALLS_A_PAGE = 1024
BYTES_A_BATCH = 4 << 20  # of replies, as one of a reasoning model can be tens of kilobytes
_PLAIN_END = b',[],{},"stop",null]'  # of a stored reply that is a text and nothing else
_SCHEMA = SCHEMAS["calls"]
_COPIED = [name for name in _SCHEMA.names[2:] if name in Call.__annotations__]
# SQLite hands over a column as JSON sooner than its values one by one, but would round fractions.
_ALONE = ["id", "body", *(name for name in _COPIED if _SCHEMA.field(name).type in (NUMBER, TIME))]
_TOGETHER = ["owner", *(name for name in _COPIED if name not in _ALONE)]
_ROWS = f"SELECT {', '.join(_ALONE)} FROM calls WHERE sweep = ? AND id > ? ORDER BY id LIMIT ?"
_ARRAYS = f"""SELECT {", ".join(f"json_group_array({name})" for name in _TOGETHER)}
    FROM calls WHERE sweep = ? AND id > ? AND id <= ?"""  # which is read in the order of ids


def call_columns(results: Results, sweep: str) -> Iterator[Columns]:
    """Yields a sweep's calls, oldest first. With filters, only those of the chosen episodes."""
    store, only_theirs = results.store, results.is_narrowed
    episode_ids = dict(results.select(sweep, "e.identity, e.episode_id"))
    chosen = set(episode_ids.values())
    attempts = store.earlier_attempts(sweep, "a.identity, e.episode_id")
    set_aside = {owner: key for owner, key in attempts if key in chosen}
    owners, last = {**episode_ids, **set_aside}, 0
    while stored := _page_after(store, sweep, last):
        last = stored["id"][-1]
        if only_theirs:
            kept = list(map(owners.__contains__, stored["owner"]))
            stored = {name: list(compress(values, kept)) for name, values in stored.items()}
        stored["episode_id"] = list(map(owners.get, stored["owner"]))
        stored["set_aside"] = list(map(set_aside.__contains__, stored["owner"]))
        start = 0
        for replies in _replies(store, stored["id"], stored["body"]):
            part = slice(start, start := start + len(replies))
            yield {name: values[part] for name, values in stored.items()} | {"reply": replies}


def _page_after(store: Store, sweep: str, last: int) -> dict[str, Sequence[Any]]:
    """Returns the stored columns of a sweep's next calls. Empty if there are no more."""
    with store.savepoint():  # so that both statements see the same calls
        if not (rows := store.query(_ROWS, sweep, last, CALLS_A_PAGE)):
            return {}
        (arrays,) = store.query(_ARRAYS, sweep, last, rows[-1][0])
    return transposed(_ALONE, rows) | dict(zip(_TOGETHER, map(decode, arrays), strict=True))


def _replies(
    store: Store, ids: Sequence[int], bodies: Sequence[bytes]
) -> Iterator[list[bytes | None]]:
    """Yields the replies as JSON, in lists that end once they reach `BYTES_A_BATCH`."""
    replies: list[bytes | None] = []
    size = 0
    for call_id, body in zip(ids, bodies, strict=True):
        try:
            reply = body and _reply(body)
        except ValueError:
            raise StoreError(f"The store {store.path} is damaged: call {call_id}.") from None
        replies.append(reply or None)
        if (size := size + len(reply)) >= BYTES_A_BATCH:
            yield replies
            replies, size = [], 0
    if replies:
        yield replies


def _reply(body: bytes) -> bytes:
    if body.endswith(_PLAIN_END) and body.startswith(b'["'):  # most replies need no parsing
        body.decode()  # which refuses damaged text
        return b'{"content":%b,"tool_calls":[],"finish_reason":"stop"}' % body[1 : -len(_PLAIN_END)]
    content, calls, carried, finish_reason, _ = unpack_reply(body)
    calls = calls and [
        {"id": call_id, "name": name, "arguments": arguments, **(extra or {})}
        for call_id, name, arguments, extra in calls
    ]
    reply = {"content": content, "tool_calls": calls, "finish_reason": finish_reason}
    return encode(reply | carried if carried else reply)
