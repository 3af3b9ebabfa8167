"""Setting episodes aside, so that their sweep plays them afresh.

A redone episode keeps its id and gets an identity that no plan can arrive at. So no stored reply
is served to it, and its own replies are served to no other sweep: a score that is biased by a
redo cannot pass into a sweep that does not say so. Its old calls stay under the old identity.
"""

import os
import time
from collections.abc import Collection, Iterable, Sequence

from seatau_harness.common.errors import InputError
from seatau_harness.store.schema import Planned, tables_with
from seatau_harness.store.store import Store

# The tables that hold what one attempt has come to.
STAGE_TABLES = tables_with("episode_id", but=("episodes", "attempts"))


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
    has_call = "EXISTS (SELECT 1 FROM calls c WHERE c.owner = e.identity AND c.sweep = e.sweep)"
    has_begun = f"AND (t.episode_id IS NOT NULL OR {has_call})"
    return {key for (key,) in store.of_sweep(sweep, "e.episode_id", has_begun)}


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
    fresh = [(os.urandom(8).hex(), one.episode_id) for one in episodes]
    store.for_each("UPDATE episodes SET identity = ? WHERE episode_id = ?", fresh)
    remove_rows(store, STAGE_TABLES, [one.episode_id for one in episodes])


def remove_rows(store: Store, tables: Iterable[str], episode_ids: Collection[str]) -> None:
    """Inside a transaction, delete what these tables hold of some episodes."""
    for table in tables:
        store.for_each(f"DELETE FROM {table} WHERE episode_id = ?", zip(episode_ids))


def first_identities(store: Store, sweep: str) -> dict[str, str]:
    """Of each redone episode, by its id: the identity that a plan gives it."""
    return dict(store.earlier_attempts(sweep, "e.episode_id, a.identity", "AND a.number = 0"))


def follow_redos(store: Store, sweep: str, episodes: Iterable[Planned]) -> None:
    """Give the planned episodes that have been redone the identity of their latest attempt."""
    latest = dict(store.earlier_attempts(sweep, "e.episode_id, e.identity"))
    for episode in episodes if latest else ():
        episode.identity = latest.get(episode.episode_id, episode.identity)
