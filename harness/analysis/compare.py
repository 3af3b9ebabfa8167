"""Choosing what `compare` sets side by side.

A side is named by a sweep, a contestant's label or `sweep/label`, and `@strategy` picks one user
strategy. Labels hold slashes and at signs themselves, so a name is matched whole and never split.
"""

from collections.abc import Sequence
from pathlib import Path

from seatau_harness.analysis.gather import runs_of
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.grouping import grouped
from seatau_harness.reports import paper
from seatau_harness.reports.comparison import Comparison, Side, against_paper, compare
from seatau_harness.reports.folder import write_text
from seatau_harness.store.store import Store


def compare_sides(
    path: Path, sweeps: Sequence[str], names: Sequence[str], other: Path | None
) -> list[Comparison]:
    """The second side is looked for in the other store, if there is one."""
    here = _sides(path, sweeps, named=other is not None)
    there = _sides(other, (), named=True) if other else here
    if len(names) == 2 or (other and len(names) == 1):
        firsts, seconds = _chosen(here, names[0]), _chosen(there, names[-1])
    elif other and not names:
        firsts, seconds = here, there
    elif len(here) == 2 and not names:
        firsts, seconds = here[:1], here[1:]
    else:
        raise InputError(f"Name two sides to compare, or pass --against paper. {_choices(here)}")
    pairs = [(a, b) for a in firsts for b in seconds if a is not b]
    if len(firsts) > 1 and len(seconds) > 1:
        pairs = _namesakes(pairs)
    if not pairs:
        same = firsts == seconds
        problem = "Both names mean the same results" if same else "The sides share no contestant"
        raise InputError(f"{problem}. {_choices([*here, *there])}")
    return [compare(*pair) for pair in pairs]


def compare_with_paper(
    path: Path, sweeps: Sequence[str], names: Sequence[str], model: str | None
) -> list[Comparison]:
    if model and not paper.paper_model(model):
        raise unknown("model of the paper", model, dict.fromkeys(paper.MODELS.values()))
    sides = _sides(path, sweeps, named=False)
    chosen = [side for name in names for side in _chosen(sides, name)] or sides
    places = {run.place for run in paper.paper_runs()}
    comparable = [side for side in chosen if any(run.place in places for run in side.runs)]
    return [
        against_paper(side, model and paper.paper_model(model)) for side in comparable or chosen
    ]


def write_comparisons(comparisons: Sequence[Comparison], out: Path) -> None:
    for number, comparison in enumerate(comparisons, 1):
        suffix = f"_{number}" if len(comparisons) > 1 else ""
        for table in comparison.tables:
            write_text(out / f"{table.name}{suffix}.csv", table.csv())
            write_text(out / f"{table.name}{suffix}.tex", table.latex(comparison.heading))


def _sides(path: Path, sweeps: Sequence[str], *, named: bool) -> list[Side]:
    sides = []
    with Store(path) as store:
        for sweep in store.sweeps(sweeps):
            source, runs = runs_of(store, sweep)
            for entry, own in grouped(runs, lambda run: run.entry).items():
                plans = ((run.place, episode.plan) for run in own for episode in runs[run])
                tasks = {(place, plan.task_id): plan.task_digest for place, plan in plans}
                sides.append(Side(entry, own, source, tasks, str(path) if named else ""))
    if not sides:
        raise InputError(f"There is no episode to compare in {path}.")
    return sides


def _names(side: Side) -> list[str]:
    entry = side.entry
    plain = [entry.sweep, entry.label, f"{entry.sweep}/{entry.label}"]
    return plain + [f"{name}@{entry.user_strategy}" for name in plain if entry.user_strategy]


def _chosen(sides: Sequence[Side], name: str) -> list[Side]:
    if found := [side for side in sides if name in _names(side)]:
        return found
    known = dict.fromkeys(one for side in sides for one in _names(side)[:3])
    raise unknown("sweep or contestant", name, known)


def _namesakes(pairs: Sequence[tuple[Side, Side]]) -> list[tuple[Side, Side]]:
    """Like with like: the same label, else the same sweep, and the same user if possible."""
    same = [(a, b) for a, b in pairs if a.entry.label == b.entry.label]
    same = same or [(a, b) for a, b in pairs if a.source is b.source]
    return [(a, b) for a, b in same if a.entry.user_strategy == b.entry.user_strategy] or same


def _choices(sides: Sequence[Side]) -> str:
    return f"There are: {', '.join(dict.fromkeys(_names(side)[2] for side in sides))}."
