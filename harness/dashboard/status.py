"""A store seen from another shell: its sweeps, and the dashboard of any that is running."""

import json
import time
from collections import Counter

from rich.console import Console

from seatau_harness.common.jsontext import Json
from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.dashboard.display import Display
from seatau_harness.dashboard.screen import Screen
from seatau_harness.dashboard.summary import print_summary
from seatau_harness.results.judges import judges
from seatau_harness.results.provenance import provenance
from seatau_harness.results.standings import counts_of, standings
from seatau_harness.scheduler.snapshot import Snapshot
from seatau_harness.store.claims import holder_of
from seatau_harness.store.records import Spent, Status, Sweep
from seatau_harness.store.schema import Snapshots
from seatau_harness.store.store import Store
from seatau_harness.studies.attempts import first_identities


def print_status(console: Console, store: Store, sweeps: list[Sweep], *, in_detail: bool) -> None:
    for sweep in sweeps:
        if now := _running(store, sweep):
            console.print(Screen(now))
            console.print(one_line(f"Running as {holder_of(store, sweep.name)}."), end="\n\n")
        elif in_detail:
            print_summary(console, store, sweep)
    print_sweeps(console, store, sweeps)


def print_sweeps(console: Console, store: Store, sweeps: list[Sweep]) -> None:
    rows = []
    for sweep in sweeps:
        counts = Counter(status for status, _ in store.statuses(sweep.name).values())
        state, redone = _state(store, sweep, counts), len(first_identities(store, sweep.name))
        if len(set(judges(store, sweep).values())) > 1:
            state += ", mixed judges"
        if redone:
            state += f", {redone:,} redone"
        figures = counts["scored"], counts["failed"], counts["unscored"], counts.total()
        spent = Spent.sum(store.spending(sweep.name).values())
        rows.append((one_line(sweep.name), sweep.created_at[:10], state, *figures, str(spent)))
    headings = ["sweep", "started", "state"], ["scored", "failed", "unscored", "planned", "spend"]
    print_whole(console, table(*headings, rows))


def print_json(store: Store, sweeps: list[Sweep]) -> None:
    described = [_described(store, sweep) for sweep in sweeps]
    print(json.dumps({"store": str(store.path), "sweeps": described}, indent=2))


def _described(store: Store, sweep: Sweep) -> Json:
    episodes, spending = store.episodes(sweep.name), store.spending(sweep.name)
    return {
        "name": sweep.name,
        "started": sweep.created_at,
        "state": _state(store, sweep, Counter(one.status for one in episodes)),
        "protocol": sweep.protocol,
        "edition": sweep.edition,
        **counts_of(episodes),
        "judges": sorted(set(judges(store, sweep).values())),
        "spent": Spent.sum(spending.values())._asdict(),
        "spent_by_role": {role: spent._asdict() for role, spent in spending.items()},
        "contestants": [standing.to_json() for standing in standings(episodes)],
        "notes": list(provenance(store, episodes)),
    }


def _state(store: Store, sweep: Sweep, counts: Counter[Status]) -> str:
    if _is_running(store, sweep):
        return "running"
    return "done" if counts["scored"] == counts.total() else "incomplete"


def watch(console: Console, store: Store, sweeps: list[Sweep]) -> None:
    with Display(console) as display:
        while now := next(filter(None, (_running(store, sweep) for sweep in sweeps)), None):
            display.show(now)
            time.sleep(1)


def _is_running(store: Store, sweep: Sweep) -> bool:
    holder = holder_of(store, sweep.name)
    return holder is not None and holder.seems_alive()


def _running(store: Store, sweep: Sweep) -> Snapshot | None:
    stored = store.body(Snapshots, sweep.name) if _is_running(store, sweep) else None
    return Snapshot.from_json(stored) if stored else None
