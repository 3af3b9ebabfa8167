"""Giving a sweep or a contestant another name.

An episode's id is made from its sweep's name, and its identity from its contestant's label. Both
are made again, so the store ends up as if the new name had been used from the start.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.store import identity
from seatau_harness.store.claims import refuse_running
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.schema import Planned, tables_with
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep
from seatau_harness.studies.attempts import first_identities

T = TypeVar("T")


def rename_sweep(store: Store, name: str, new: str) -> int:
    """Inside a transaction, with the sweep claimed. Returns how many episodes it has."""
    (sweep,) = store.sweeps([name])
    tables = tables_with("sweep", but=["claims"])  # which belong to processes
    # The gym and `translate` keep their calls under a name too, with no sweep of that name.
    uses = (store.query(f"SELECT 1 FROM {table} WHERE sweep = ? LIMIT 1", new) for table in tables)
    if store.sweep(new) or any(uses):
        raise InputError(f"The name {new!r} is taken in {store.path}.")
    refuse_running(store, new)
    episodes = store.plans(name)
    _rekey(store, sweep, episodes, [replace(one, sweep=new) for one in episodes])
    for table in tables:
        store.query(f"UPDATE {table} SET sweep = ? WHERE sweep = ?", new, name)
    store.query("DELETE FROM sweeps WHERE name = ?", name)
    settings = sweep.settings and sweep.settings | {"name": new}
    store.insert([sweep_row(replace(sweep, name=new, settings=settings))])
    return len(episodes)


def rename_contestant(store: Store, name: str, label: str, new: str) -> int:
    """Likewise."""
    (sweep,) = store.sweeps([name])
    episodes = episodes_of(store, name, label)
    if new in sweep.contestants:
        raise InputError(f"The sweep {name!r} already has a contestant {new!r}.")
    _rekey(store, sweep, episodes, [replace(e, agent_label=new) for e in episodes])
    relabel = "UPDATE episodes SET agent_label = ? WHERE sweep = ? AND agent_label = ?"
    store.query(relabel, new, name, label)
    earlier = {old: new if now == label else now for old, now in sweep.renamed.items()}
    renamed = replace(
        sweep,
        contestants=_with_key(sweep.contestants, label, new),
        sent_args=_with_key(sweep.sent_args, f"agent {label}", f"agent {new}"),
        adaptations=_with_key(sweep.adaptations, f"agent {label}", f"agent {new}"),
        code=_with_key(sweep.code, label, new),
        left_out=_with_key(sweep.left_out, f"agent {label}", f"agent {new}"),
        raced=_with_key(sweep.raced, label, new),
        blended=_with_key(sweep.blended, label, new),
        renamed={old: now for old, now in (earlier | {label: new}).items() if old != new},
    )
    store.insert([sweep_row(renamed)])
    return len(episodes)


def episodes_of(store: Store, sweep: str, label: str) -> list[Planned]:
    """A contestant's, or InputError."""
    episodes = store.plans(sweep)
    if own := [one for one in episodes if one.agent_label == label]:
        return own
    raise unknown("contestant", label, dict.fromkeys(one.agent_label for one in episodes))


def _with_key(values: Mapping[str, T], old: str, new: str) -> dict[str, T]:
    return {new if key == old else key: value for key, value in values.items()}


def _rekey(store: Store, sweep: Sweep, before: list[Planned], after: list[Planned]) -> None:
    keys = list(_keys(store, sweep, before, after))
    identities = [(new, old, key) for key, _, old, new in keys if new != old]
    for table in "episodes", "attempts":
        rows = f"UPDATE {table} SET identity = ? WHERE identity = ? AND episode_id = ?"
        store.for_each(rows, identities)
    owners = [(new, old, sweep.name) for new, old, _ in identities]
    store.for_each("UPDATE calls SET owner = ? WHERE owner = ? AND sweep = ?", owners)
    ids = [(new_id, old_id) for old_id, new_id, _, _ in keys]
    for table in tables_with("episode_id"):
        store.for_each(f"UPDATE {table} SET episode_id = ? WHERE episode_id = ?", ids)
    store.query("DELETE FROM snapshots WHERE sweep = ?", sweep.name)


def _keys(
    store: Store, sweep: Sweep, before: list[Planned], after: list[Planned]
) -> Iterator[tuple[str, str, str, str]]:
    """Each episode's old and new id, and the old and new identity of its first attempt."""
    redone = first_identities(store, sweep.name)

    @cache
    def condition(cell: CellId, was: str, label: str, agent: str, user: UserProfile) -> str:
        speakers = identity.prompt_names(cell, agent, user).values()
        prompts = {name: sweep.cells.get(f"the prompts of {name}", "") for name in speakers}
        who = label, sweep.contestants[was], user, sweep.users.get(user.user_llm or "")
        return identity.condition_identity(
            cell, sweep.cells[str(cell)], sweep.protocol, *who, prompts
        )

    def planned(one: Planned, label: str) -> str:
        shared = condition(one.cell, one.agent_label, label, one.agent_strategy, one.user)
        return identity.episode_identity(shared, one.task_digest, one.trial, one.seed)

    for old, new in zip(before, after, strict=True):
        first = renamed = redone.get(old.episode_id, old.identity)
        if sweep.is_imported:
            slot = old.task_id, old.trial
            is_first = old.episode_id == identity.imported_id(old.sweep, *old.run, slot)
            key = identity.imported_id(new.sweep, *new.run, slot, is_first=is_first)
            yield old.episode_id, key, first, key
            continue
        if new.agent_label != old.agent_label:
            if planned(old, old.agent_label) != first:
                raise InputError(
                    f"{old.agent_label!r} cannot be renamed without paying for it again: the "
                    "store does not hold all that its episodes' identities were made from, as "
                    "when a strategy's prompts differ from cell to cell."
                )
            renamed = planned(old, new.agent_label)
        yield old.episode_id, identity.episode_id(new.sweep, renamed), first, renamed
