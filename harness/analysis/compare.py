"""Choosing what `compare` sets side by side.

A side is named by a sweep, a contestant's label or `sweep/label`, and `@` picks users by their
model, strategy or persona, as in `pilot@terse` or `@openai/gpt-4.1@terse`. Labels hold slashes and
at signs themselves, so a name is matched whole and never split.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from seatau_harness.analysis.fairness import audit_runs
from seatau_harness.analysis.gather import Episodes, runs_of
from seatau_harness.analysis.misfits import misfit_runs, with_wrong_tasks
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.grouping import grouped
from seatau_harness.common.secrets import without_addresses
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.reports.comparisons.against_paper import against_paper
from seatau_harness.reports.comparisons.paired import compare, shared_cells
from seatau_harness.reports.comparisons.sides import Comparison, Side
from seatau_harness.reports.comparisons.users import UserEffect
from seatau_harness.reports.published import paper
from seatau_harness.reports.scores.observations import Observations
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.provenance import provenance, shared_replies
from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep


class Stored(NamedTuple):
    """A side with its episodes, whose transcripts are read only if it is compared."""

    side: Side
    store: Store
    sweep: Sweep
    runs: Episodes

    @property
    def episodes(self) -> list[StoredEpisode]:
        return [episode for some in self.runs.values() for episode in some]


def compare_sides(
    path: Path,
    sweeps: Sequence[str],
    names: Sequence[str],
    other: Path | None,
    pack: Pack | None = None,
) -> list[Comparison]:
    """The second side is looked for in the other store, if there is one."""
    with ExitStack() as stack:
        here = _sides(stack.enter_context(Store(path)), sweeps, named=other is not None)
        there = _sides(stack.enter_context(Store(other)), (), named=True) if other else here
        pairs = _pairs(here, there, names)
        compared = list({id(one): one for pair in pairs for one in pair}.values())
        for some in grouped(compared, lambda one: id(one.side.source)).values():
            side, store, sweep, _ = some[0]
            runs = {run: episodes for one in some for run, episodes in one.runs.items()}
            misfits = with_wrong_tasks(misfit_runs(store, sweep))
            side.source.notes = audit_runs(sweep, runs, pack, misfits)
        for one in compared:
            _observe(one)
        comparisons = [_compared(a, b) for a, b in pairs]
        return _with_user_effects(comparisons, [(a.side, b.side) for a, b in pairs])


def compare_with_paper(
    path: Path, sweeps: Sequence[str], names: Sequence[str], model: str | None
) -> list[Comparison]:
    if model and not paper.paper_model(model):
        raise unknown("model of the paper", model, dict.fromkeys(paper.MODELS.values()))
    cells = {run.cell for run in paper.paper_runs()}
    with Store(path) as store:
        sides = _sides(store, sweeps, named=False)
        chosen = [one for name in names for one in _chosen(sides, name)] or sides
        comparable = [one for one in chosen if any(run.cell in cells for run in one.runs)]
        for one in comparable:
            _observe(one)
    which = model and paper.paper_model(model)
    return [against_paper(one.side, which) for one in comparable or chosen]


def _with_user_effects(
    comparisons: list[Comparison], pairs: Sequence[tuple[Side, Side]]
) -> list[Comparison]:
    """Add what the user moves, for all the contestants that met the same two, to their last."""
    met: dict[tuple[object, ...], list[int]] = {}
    for at, sides in enumerate(pairs):
        a, b = (side.contestant for side in sides)
        if a.label == b.label and a.user != b.user and not (a.user.is_absent or b.user.is_absent):
            met.setdefault((a._replace(label=""), b._replace(label="")), []).append(at)
    for places in met.values():
        cells = (cell for at in places for cell in shared_cells(*pairs[at]).values())
        effect, last = (
            UserEffect([pair for cell in cells for pair in cell]),
            comparisons[places[-1]],
        )
        comparisons[places[-1]] = last._replace(
            tables=[*last.tables, *effect.tables()],
            explanation=[*last.explanation, *effect.sentences()],
        )
    return comparisons


def _sides(store: Store, sweeps: Sequence[str], *, named: bool) -> list[Stored]:
    sides, results = [], Results(store)
    for sweep in store.sweeps(sweeps):
        source, runs = runs_of(results, sweep)
        users = {run.contestant.user for run in runs}
        for contestant, own in grouped(runs, lambda run: run.contestant).items():
            plans = ((run.cell, episode.plan) for run in own for episode in runs[run])
            tasks = {(cell, plan.task_id): plan.task_digest for cell, plan in plans}
            side = Side(contestant, own, source, tasks, str(store.path) if named else "", users)
            sides.append(Stored(side, store, sweep, {run: runs[run] for run in own}))
    if not sides:
        raise InputError(f"There is no episode to compare in {store.path}.")
    return sides


def _observe(stored: Stored) -> None:
    for run, episodes in stored.runs.items():
        run.seen = Observations()
        for episode in episodes:
            run.seen.add_outcome(episode.plan.task_id, episode.failure, episode.warnings)


def _compared(first: Stored, second: Stored) -> Comparison:
    comparison = compare(first.side, second.side, _notes(first, second))
    blends = (
        f"The score of {name} is a blend."
        for name, one in {"A": first, "B": second}.items()
        if one.side.contestant.label in one.sweep.blended
    )
    return comparison._replace(objections=[*comparison.objections, *blends])


def _notes(first: Stored, second: Stored) -> list[str]:
    """On the audit, redone episodes, mixed judges and shared replies."""
    notes = []
    for one in first, second:
        notes += [*one.side.source.notes, *_provenance(one.store, one.episodes)]
    if first.store is second.store:
        notes.append(shared_replies(first.store, first.episodes, second.episodes) or "")
    return list(dict.fromkeys(without_addresses(note) for note in notes if note))


def _pairs(
    here: list[Stored], there: list[Stored], names: Sequence[str]
) -> list[tuple[Stored, Stored]]:
    is_other = there is not here
    if len(names) == 2 or (is_other and len(names) == 1):
        firsts, seconds = _chosen(here, names[0]), _chosen(there, names[-1])
    elif is_other and not names:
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
    # Each split is a side of its own, and has tasks in common only with some of the others.
    return [(a, b) for a, b in pairs if a.side.tasks.keys() & b.side.tasks.keys()] or pairs


def _names(stored: Stored) -> list[str]:
    contestant = stored.side.contestant
    label = stored.episodes[0].plan.agent_label
    plain = [contestant.sweep, label, f"{contestant.sweep}/{label}"]
    user = [] if contestant.user.is_absent else [f"@{value}" for value in contestant.user]
    picks = ["".join(some) for n in range(len(user)) for some in permutations(user, n + 1)]
    return plain + [name + pick for name in ["", *plain] for pick in picks]


def _chosen(sides: Sequence[Stored], name: str) -> list[Stored]:
    if found := [side for side in sides if name in _names(side)]:
        return found
    known = dict.fromkeys(one for side in sides for one in _names(side)[:3])
    raise unknown("sweep or contestant", name, known | dict.fromkeys(_full_names(sides)))


def _namesakes(pairs: Sequence[tuple[Stored, Stored]]) -> list[tuple[Stored, Stored]]:
    """Like with like: the same label, else the same sweep, with the users that are most alike."""
    same = [(a, b) for a, b in pairs if a.side.contestant.label == b.side.contestant.label]
    same = same or [(a, b) for a, b in pairs if a.side.source is b.side.source]
    alike = [a.side.contestant.user.likeness(b.side.contestant.user) for a, b in same]
    return [pair for pair, fields in zip(same, alike, strict=True) if fields == max(alike)]


def _full_names(sides: Sequence[Stored]) -> list[str]:
    """Return for each side a name that means its contestant and user alone."""
    users = {one.side.contestant.user for one in sides}
    return [
        "@".join([_names(one)[2], *one.side.contestant.user.marks(users).values()]) for one in sides
    ]


def _choices(sides: Sequence[Stored]) -> str:
    return f"There are: {', '.join(dict.fromkeys(_full_names(sides)))}."


def _provenance(store: Store, episodes: list[StoredEpisode]) -> list[str]:
    return list(provenance(Results(store).only(episodes), episodes[0].sweep)) if episodes else []
