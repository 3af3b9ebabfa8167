"""Removing a sweep, a contestant or a user. A sweep that reused its replies has its own copies."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.errors import unknown
from seatau_harness.common.wording import counted
from seatau_harness.results.fact_table import forget_removed
from seatau_harness.store.connection import StoreError
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.schema import SPENDING_OF_A_CALL, Planned, tables_with
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent, Sweep
from seatau_harness.studies.attempts import remove_rows

_DIGEST = re.compile(rb'"([0-9a-f]{16})"')
_KINDS = {
    "agent_label": "contestant",
    "user_llm": "user model",
    "user_strategy": "user strategy",
    "persona": "persona",
}
_BODIES_A_PAGE = 1000
_SUMS = ", ".join(f"sum({SPENDING_OF_A_CALL[name].format('calls')})" for name in Spent._fields)


class Deletion(NamedTuple):
    """What is to go."""

    sweep: Sweep
    chosen: Mapping[str, str]  # values of the columns in `_KINDS`; none for the whole sweep
    episodes: list[Planned]
    owners: set[str]  # of their calls, earlier attempts included
    spent: Spent
    scored: int

    @property
    def lines(self) -> list[str]:
        labels = ", ".join(dict.fromkeys(one.agent_label for one in self.episodes))
        what = f"the sweep {self.sweep.name}, with its contestants {labels}"
        if self.chosen:
            named = (f"the {_KINDS[column]} {value}" for column, value in self.chosen.items())
            what = f"{' with '.join(named)} of the sweep {self.sweep.name}"
        return [
            f"This deletes {what}: {counted(len(self.episodes), 'episode')} ({self.scored:,} "
            f"scored) and {counted(self.spent.calls, 'paid call')} ({self.spent}).",
            "Replies that another sweep has reused stay with that sweep.",
        ]


def plan_deletion(store: Store, name: str, chosen: Mapping[str, str]) -> Deletion:
    """Return the episodes that have these values. If none is left, the whole sweep goes."""
    (sweep,) = store.sweeps([name])
    episodes = everything = store.plans(name)
    for column, value in chosen.items():
        if value not in (present := dict.fromkeys(getattr(one, column) for one in episodes)):
            raise unknown(_KINDS[column], value, filter(None, present))
        episodes = [one for one in episodes if getattr(one, column) == value]
    statuses = store.statuses(name)
    scored = sum(statuses[one.episode_id][0] == "scored" for one in episodes)
    if len(episodes) == len(everything):
        spent = Spent.sum(store.spending(name).values())
        return Deletion(sweep, {}, episodes, set(), spent, scored)
    owners = {one.episode_id: one.identity for one in episodes}
    earlier = store.query("SELECT episode_id, identity FROM attempts")
    gone = {*owners.values(), *(owner for key, owner in earlier if key in owners)}
    paid = f"SELECT owner, {_SUMS} FROM calls WHERE sweep = ? AND NOT reused GROUP BY owner"
    parts = (Spent(*sums) for owner, *sums in store.query(paid, name) if owner in gone)
    return Deletion(sweep, chosen, episodes, gone, Spent.sum(parts), scored)


def carry_out(store: Store, deletion: Deletion) -> None:
    """Inside a transaction, with the sweep claimed."""
    name, used = deletion.sweep.name, set(_documents_in_use(store))
    remove_rows(store, tables_with("episode_id"), [one.episode_id for one in deletion.episodes])
    if not deletion.chosen:
        for table in tables_with("sweep", but=["claims"]):
            store.query(f"DELETE FROM {table} WHERE sweep = ?", name)
        store.query("DELETE FROM sweeps WHERE name = ?", name)
    else:
        owners = [(owner, name) for owner in deletion.owners]
        store.for_each("DELETE FROM calls WHERE owner = ? AND sweep = ?", owners)
        store.query("DELETE FROM snapshots WHERE sweep = ?", name)
        store.insert([sweep_row(_without(deletion, store.plans(name)))])
        _count_spending(store, name)
    forget_removed(store)
    unused = used.difference(_documents_in_use(store))
    store.for_each("DELETE FROM documents WHERE digest = ?", zip(unused))


def give_space_back(path: Path) -> int:
    """Returns how many bytes. SQLite does it by writing the rest of the store anew."""
    before = path.stat().st_size
    try:
        with Store(path, create=True) as store:
            store.query("VACUUM")
            store.query("PRAGMA wal_checkpoint(TRUNCATE)")
    except StoreError as error:
        raise StoreError(
            f"The disk space could not be given back ({error.__cause__}). New results will fill "
            f"it, or `sqlite3 {path} VACUUM` frees it."
        ) from None
    return max(0, before - path.stat().st_size)


def _without(deletion: Deletion, left: Sequence[Planned]) -> Sweep:
    """Return the sweep without the contestants, user models and personas that have gone."""
    sweep, settings = deletion.sweep, deletion.sweep.settings
    labels, models, personas = (
        set(map(column, deletion.episodes)) - set(map(column, left))
        for column in map(attrgetter, ("agent_label", "user_llm", "persona"))
    )
    routes = {*(f"agent {label}" for label in labels), *(f"user {model}" for model in models)}
    texts = tuple(f"the prompts of persona {name} in " for name in personas)
    tasks = dict.fromkeys((one.domain, one.task_id) for one in left)
    if settings and any((one.domain, one.task_id) not in tasks for one in deletion.episodes):
        # The latest run's choice of tasks may have been this contestant's alone.
        settings = settings | {
            "task_ids": sorted({task for _, task in tasks}),
            "num_tasks": None,
            "sample": None,
        }
    return replace(
        sweep,
        settings=settings,
        contestants={key: who for key, who in sweep.contestants.items() if key not in labels},
        users={model: args for model, args in sweep.users.items() if model not in models},
        cells={key: digest for key, digest in sweep.cells.items() if not key.startswith(texts)},
        sent_args={key: args for key, args in sweep.sent_args.items() if key not in routes},
        adaptations={key: words for key, words in sweep.adaptations.items() if key not in routes},
        raced={label: entries for label, entries in sweep.raced.items() if label not in labels},
        renamed={old: new for old, new in sweep.renamed.items() if new not in labels},
    )


def _count_spending(store: Store, sweep: str) -> None:
    store.query("DELETE FROM spending WHERE sweep = ?", sweep)
    store.query(
        f"""INSERT INTO spending (sweep, role, {", ".join(Spent._fields)})
        SELECT sweep, role, {_SUMS} FROM calls WHERE sweep = ? AND NOT reused GROUP BY role""",
        sweep,
    )


def _documents_in_use(store: Store) -> Iterator[str]:
    """A score may name the task that it is against, and an imported episode names its run."""
    for column in "task_digest", "context_digest":
        yield from (digest for (digest,) in store.query(f"SELECT DISTINCT {column} FROM episodes"))
    for table, body in ("scores", "body"), ("originals", "body"), ("attempts", "score"):
        page = f"SELECT rowid, {body} FROM {table} WHERE rowid > ? AND {body} IS NOT NULL"
        last = 0
        while rows := store.query(f"{page} ORDER BY rowid LIMIT {_BODIES_A_PAGE}", last):
            last = rows[-1][0]
            for _, packed in rows:
                yield from map(bytes.decode, _DIGEST.findall(zlib.decompress(packed)))
