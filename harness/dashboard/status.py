"""A store seen from another shell: its sweeps, and the dashboard of any that is running."""

import time
from collections import Counter

from rich.console import Console

from seatau_harness.common.terminal import one_line, print_whole, table
from seatau_harness.dashboard.display import Display
from seatau_harness.dashboard.screen import Screen
from seatau_harness.dashboard.summary import print_summary
from seatau_harness.scheduler.snapshot import Snapshot
from seatau_harness.store.claims import holder_of
from seatau_harness.store.records import Spent, Sweep
from seatau_harness.store.schema import Snapshots
from seatau_harness.store.store import Store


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
        state = "done" if counts["scored"] == counts.total() else "incomplete"
        state = "running" if _is_running(store, sweep) else state
        figures = counts["scored"], counts["failed"], counts["unscored"], counts.total()
        spent = Spent.sum(store.spending(sweep.name).values())
        rows.append((one_line(sweep.name), sweep.created_at[:10], state, *figures, str(spent)))
    headings = ["sweep", "started", "state"], ["scored", "failed", "unscored", "planned", "spend"]
    print_whole(console, table(*headings, rows))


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
