"""Pages of episodes with their bodies unpacked, which several tables are built from."""

import json
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import unpack
from seatau_harness.store.store import Store

EPISODES_A_PAGE = 64
_PAGE = """SELECT episode_id, user_strategy, task_digest, context_digest, reward, t.body, s.body
    FROM episodes e LEFT JOIN transcripts t USING (episode_id) LEFT JOIN scores s USING (episode_id)
    WHERE episode_id IN ({}) ORDER BY e.rowid"""


class Unpacked(NamedTuple):
    """One episode's bodies as they are stored: objects for each message would cost too much."""

    episode_id: str
    user_strategy: str | None
    task_digest: str
    context_digest: str
    reward: float | None
    messages: list[list[Any]]
    info: Json | None
    differences: list[Json]
    labels: list[tuple[int, str, float]]


def pages(store: Store, episode_ids: Sequence[str]) -> Iterator[list[Unpacked]]:
    """Yields these episodes, with one query for each page."""
    for start in range(0, len(episode_ids), EPISODES_A_PAGE):
        keys = episode_ids[start : start + EPISODES_A_PAGE]
        rows = store.query(_PAGE.format(",".join("?" * len(keys))), *keys)
        yield [
            Unpacked._make(
                [
                    *columns,
                    body_of(store, transcript, columns[0], "transcripts") or [],
                    *(body_of(store, score, columns[0], "scores") or (None, [], [])),
                ]
            )
            for *columns, transcript, score in rows
        ]


def body_of(store: Store, body: bytes | None, episode_id: str, table: str) -> Any:
    try:
        return None if body is None else unpack(body)
    except (zlib.error, ValueError):
        raise StoreError(f"The store {store.path} is damaged: {episode_id} in {table}.") from None


def messages_of(packed: list[list[Any]]) -> list[Message]:
    return [
        Message(role, content, (), *rest)
        if role == "tool"
        else Message(
            role, content, tuple(ToolCall(i, n, json.loads(a), r) for i, n, a, r in rest[0])
        )
        for role, content, *rest in packed
    ]
