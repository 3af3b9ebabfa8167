"""Setting episodes aside, so that their sweep plays them afresh.

A redone episode keeps its id and gets an identity that no plan can arrive at. So no stored reply
is served to it, and its own replies are served to no other sweep: a score that is biased by a
redo cannot pass into a sweep that does not say so. Its old calls stay under the old identity.
"""

import os
import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import bindparam, delete, select, update

from seatau_harness.common.errors import InputError
from seatau_harness.store.schema import Attempts, Calls, Episodes, Planned, Table, Transcripts, col
from seatau_harness.store.store import Store, earlier_attempts, of_sweep

# The tables that hold what one attempt has come to.
STAGE_TABLES = [
    table
    for name, table in Table.metadata.tables.items()
    if "episode_id" in table.columns and name not in ("episodes", "attempts")
]


def keeping_attempts(source: str, where: str) -> str:
    """SQL that copies episodes from the tables named `source`* to `attempts`.

    Its parameters are the time, whether they were chosen by outcome, the reason, and then those of
    `where`.
    """
    return f"""INSERT OR IGNORE INTO main.attempts (episode_id, identity, number, redone_at,
            by_outcome, reason, termination_reason, reward, transcript, score)
        SELECT episode_id, e.identity,
            (SELECT count(*) FROM {source}attempts a WHERE a.episode_id = e.episode_id), ?, ?, ?,
            t.termination_reason, s.reward, t.body, s.body
        FROM {source}episodes e LEFT JOIN {source}transcripts t USING (episode_id)
            LEFT JOIN {source}scores s USING (episode_id)
        WHERE {where}"""


def begun(store: Store, sweep: str) -> set[str]:
    """The ids of the episodes that have a reply or a transcript. The others need no redo."""
    has_call = select(Calls).filter_by(owner=Episodes.identity, sweep=sweep).exists()
    has_begun = col(Transcripts.episode_id).is_not(None) | has_call
    return {key for (key,) in store.read(of_sweep(sweep, Episodes.episode_id).where(has_begun))}


def set_aside(
    store: Store, episodes: Sequence[Planned], *, by_outcome: bool, reason: str | None = None
) -> None:
    """Inside a transaction, with their sweeps claimed.

    A `reason` names the outlier that they met. Their replies are then never served again.
    """
    keep, now = keeping_attempts("main.", "episode_id = ? AND e.identity = ?"), time.time()
    for episode in episodes:
        values = now, by_outcome, reason, episode.episode_id, episode.identity
        if not store.query(f"{keep} RETURNING 1", *values):
            raise InputError(f"{episode.sweep!r} has changed meanwhile. Nothing was redone.")
        if reason:
            reject = "UPDATE calls SET rejected = 1 WHERE owner = ? AND sweep = ?"
            store.query(reject, episode.identity, episode.sweep)
    keys = [{"key": one.episode_id, "new": os.urandom(8).hex()} for one in episodes]
    is_chosen: dict[str, Any] = {"episode_id": bindparam("key")}
    store.execute(update(Episodes).filter_by(**is_chosen).values(identity=bindparam("new")), keys)
    for table in STAGE_TABLES:
        store.execute(delete(table).filter_by(**is_chosen), keys)


def first_identities(store: Store, sweep: str) -> dict[str, str]:
    """Of each redone episode, by its id: the identity that a plan gives it."""
    first = earlier_attempts(sweep, Attempts.episode_id, Attempts.identity)
    return dict(store.read(first.where(col(Attempts.number) == 0)))


def follow_redos(store: Store, sweep: str, episodes: Iterable[Planned]) -> None:
    """Give the planned episodes that have been redone the identity of their latest attempt."""
    latest = dict(store.read(earlier_attempts(sweep, Episodes.episode_id, Episodes.identity)))
    for episode in episodes if latest else ():
        episode.identity = latest.get(episode.episode_id, episode.identity)
