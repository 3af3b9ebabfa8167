"""A store seen from another shell: its sweeps, and the dashboard of any that is running."""

import json
import time

from rich.console import Console

from seatau_harness.common.jsontext import Json
from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.dashboard.display import Display
from seatau_harness.dashboard.screen import Screen
from seatau_harness.dashboard.summary import print_summary
from seatau_harness.results.judges import judge_counts
from seatau_harness.results.provenance import provenance
from seatau_harness.results.race import race_verdicts
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import standings
from seatau_harness.results.tallies import counts_of
from seatau_harness.scheduler.snapshot import Snapshot
from seatau_harness.store.claims import holder_of
from seatau_harness.store.schema import Snapshots
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent, Sweep


def print_status(console: Console, store: Store, sweeps: list[Sweep], *, in_detail: bool) -> None:
    for sweep in sweeps:
        if now := _running(store, sweep):
            console.print(Screen(now))
            console.print(one_line(f"Running as {holder_of(store, sweep.name)}."), end="\n\n")
        elif in_detail:
            print_summary(console, store, sweep)
    print_sweeps(console, store, sweeps)


def print_sweeps(console: Console, store: Store, sweeps: list[Sweep]) -> None:
    rows, results = [], Results(store)
    for sweep in sweeps:
        counts = counts_of(results.tallies(sweep))
        state, redone = _state(store, sweep, counts), counts["redone"]
        if len(judge_counts(results, sweep)) > 1:
            state += ", mixed judges"
        if redone:
            state += f", {redone:,} redone"
        figures = counts["scored"], counts["failed"], counts["unscored"], counts["planned"]
        spent = Spent.sum(store.spending(sweep.name).values())
        rows.append((one_line(sweep.name), sweep.created_at[:10], state, *figures, str(spent)))
    headings = ["sweep", "started", "state"], ["scored", "failed", "unscored", "planned", "spend"]
    print_whole(console, table(*headings, rows))


def print_json(store: Store, sweeps: list[Sweep]) -> None:
    results = Results(store)
    described = [_described(results, sweep) for sweep in sweeps]
    print(json.dumps({"store": str(store.path), "sweeps": described}, indent=2))


def _described(results: Results, sweep: Sweep) -> Json:
    tallies, spending = results.tallies(sweep), results.store.spending(sweep.name)
    race = race_verdicts(results, sweep)
    return {
        "name": sweep.name,
        "started": sweep.created_at,
        "state": _state(results.store, sweep, counts_of(tallies)),
        "protocol": sweep.protocol,
        "edition": sweep.edition,
        **counts_of(tallies),
        "judges": sorted(judge_counts(results, sweep)),
        "spent": Spent.sum(spending.values())._asdict(),
        "spent_by_role": {role: spent._asdict() for role, spent in spending.items()},
        "contestants": [standing.to_json(race) for standing in standings(tallies)],
        "notes": list(provenance(results, sweep)),
    }


def _state(store: Store, sweep: Sweep, counts: dict[str, int]) -> str:
    if _is_running(store, sweep):
        return "running"
    if counts["scored"] == counts["planned"]:
        return "done"
    race = race_verdicts(Results(store), sweep)
    return "raced" if race and all(one.ending for one in race) else "incomplete"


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
