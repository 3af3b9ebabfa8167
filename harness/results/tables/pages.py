"""Pages of episodes with their bodies unpacked, which several tables are built from."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.results.reader import Results
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import unpack
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

EPISODES_A_PAGE = 64
_COLUMNS = ("episode_id", "greeted", "context_digest", "reward")
_BODIES = """SELECT episode_id, t.body, s.body FROM episodes
    LEFT JOIN transcripts t USING (episode_id) LEFT JOIN scores s USING (episode_id)
    WHERE episode_id IN ({})"""


class Unpacked(NamedTuple):
    """One episode's bodies as they are stored: objects for each message would cost too much."""

    episode_id: str
    greeted: bool
    context_digest: str
    reward: float | None
    messages: list[list[Any]]
    info: Json | None
    differences: list[Json]
    labels: list[tuple[int, str, float]]


def pages(results: Results, sweep: Sweep) -> Iterator[list[Unpacked]]:
    """Yields a sweep's chosen episodes, with one query for the bodies of each page."""
    store = results.store
    rows = (
        row for part in results.cursor(sweep, _COLUMNS) for row in zip(*part.values(), strict=True)
    )
    while page := {row[0]: row for row in islice(rows, EPISODES_A_PAGE)}:
        found = store.query(_BODIES.format(",".join("?" * len(page))), *page)
        bodies = {
            key: (
                body_of(store, transcript, key, "transcripts") or [],
                *(body_of(store, score, key, "scores") or (None, [], [])),
            )
            for key, transcript, score in found
        }
        yield [Unpacked(*row, *bodies[key]) for key, row in page.items() if key in bodies]


def body_of(store: Store, body: bytes | None, episode_id: str, table: str) -> Any:
    try:
        return None if body is None else unpack(body)
    except ValueError:
        raise StoreError(f"The store {store.path} is damaged: {episode_id} in {table}.") from None
