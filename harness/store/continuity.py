"""A sweep may grow under its name, but nothing that could change a stored score may change."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from seatau_harness.common.errors import InputError
from seatau_harness.store.records import Planned, Sweep
from seatau_harness.store.store import Store

MOST_SHOWN = 10


def continued(store: Store, sweep: Sweep, episodes: Iterable[Planned]) -> Sweep:
    """The stored sweep of this name with the new one added to it, or InputError."""
    stored = store.sweep(sweep.name)
    # A contestant that never got a reply, perhaps for a slip in its name, is free to change or go.
    played = played_labels(store, sweep.name)
    if stored is None or not played:
        return sweep
    contestants = {label: who for label, who in stored.contestants.items() if label in played}
    found = [
        *_differences("", {"origin": stored.origin}, {"origin": sweep.origin}),
        *_differences("", stored.conditions, sweep.conditions),
        *_differences("contestant ", contestants, sweep.contestants, additions=True),
        *_differences(
            "judge ", stored.judge, sweep.judge if store.is_judged(sweep.name) else stored.judge
        ),
        *(
            f"{name}: its texts or data differ"
            for name, digest in sweep.cells.items()
            if stored.cells.get(name, digest) != digest
        ),
        *_changed_tasks(store, sweep.name, episodes),
    ]
    if found:
        more = [f"and {len(found) - MOST_SHOWN:,} more"] if len(found) > MOST_SHOWN else []
        raise InputError(
            f"The sweep {sweep.name!r} in {store.path} was run with other settings:\n  "
            + "\n  ".join(found[:MOST_SHOWN] + more)
            + "\nChange them back, or start a new sweep with --name. Limits, budget, keys and "
            "endpoints may change, and tasks, trials, cells and contestants may be added."
        )
    return replace(
        sweep,
        created_at=stored.created_at,
        contestants=contestants | sweep.contestants,
        cells=stored.cells | sweep.cells,
        languages=stored.languages | sweep.languages,
        sent_args=stored.sent_args | sweep.sent_args,
        endpoints=sorted({*stored.endpoints, *sweep.endpoints}),
    )


def forget_unplayed(store: Store, sweep: str, keep: set[str]) -> None:
    """Remove the plans, other than these, of contestants that have nothing stored."""
    played = played_labels(store, sweep)
    listed = store.query("SELECT episode_id, agent_label FROM episodes WHERE sweep = ?", sweep)
    unplayed = {key for key, label in listed if label not in played and key not in keep}
    with store.transaction():
        forget(store, unplayed)


def forget(store: Store, episode_ids: set[str]) -> None:
    for table in ("episodes", "transcripts"):
        statement = f"DELETE FROM main.{table} WHERE episode_id = ?"
        store.connection.executemany(statement, [(key,) for key in episode_ids])


def played_labels(store: Store, sweep: str) -> set[str]:
    labels = store.query("SELECT DISTINCT agent_label FROM episodes WHERE sweep = ?", sweep)
    statement = """SELECT 1 FROM episodes e WHERE sweep = ? AND agent_label = ? AND (
        EXISTS (SELECT 1 FROM calls WHERE owner = e.identity AND sweep = e.sweep AND role = 'agent')
        OR EXISTS (SELECT 1 FROM transcripts WHERE episode_id = e.episode_id
            AND termination_reason IS NOT NULL)) LIMIT 1"""
    return {label for (label,) in list(labels) if list(store.query(statement, sweep, label))}


def _differences(
    prefix: str, old: Mapping[str, Any], new: Mapping[str, Any], *, additions: bool = False
) -> Iterator[str]:
    for key in old.keys() & new.keys() if additions else {**old, **new}:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(f"{prefix}{key} ", was, now)
        elif was != now:
            yield f"{prefix}{key}: was {json.dumps(was)}, now {json.dumps(now)}"


def _changed_tasks(store: Store, sweep: str, episodes: Iterable[Planned]) -> list[str]:
    columns = "scenario, domain, language, task_id, task_digest"
    rows = store.query(f"SELECT DISTINCT {columns} FROM episodes WHERE sweep = ?", sweep)
    stored = {tuple(row[:-1]): row[-1] for row in rows}
    changed = {
        f"{e.domain} task {e.task_id}: its text differs": None
        for e in episodes
        if stored.get((e.scenario, e.domain, e.language, e.task_id), e.task_digest) != e.task_digest
    }
    return list(changed)
