"""From result files to sweeps in a store.

Every file is read and checked before anything is written. A simulation that is already there adds
only its new reviews. A second run of a cell and contestant never mixes with the first: it goes to
the sweep NAME-2, and the fuller run comes first, as in the benchmark's own summary.
"""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

from seatau_harness.common.errors import InputError
from seatau_harness.common.user_profile import USUAL_STRATEGY, UserProfile
from seatau_harness.common.wording import counted
from seatau_harness.interchange.run_rows import (
    fingerprint,
    has_failed,
    messages_of,
    reviews_of,
    run_document,
    simulation_rows,
)
from seatau_harness.interchange.runs import Hints, ImportedRun, NotARun, Slot, read_run
from seatau_harness.interchange.sources import find_results
from seatau_harness.interchange.tau2_cells import language_name
from seatau_harness.interchange.tau2_shapes import Simulation
from seatau_harness.interchange.tau2_ticks import timing_in
from seatau_harness.localization.packs.editions import SEATAU
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.fact_table import refresh
from seatau_harness.results.reader import Results
from seatau_harness.store.claims import Claim
from seatau_harness.store.identity import imported_id
from seatau_harness.store.rows import Row, document_row, episode_row, review_row, sweep_row
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep, digest_of


def import_results(
    paths: Sequence[Path], store_path: Path, name: str, hints: Hints
) -> Iterator[str]:
    """Yields lines to print."""
    with TemporaryFile() as checked:  # the paper's runs do not fit in memory together
        ranks: dict[int, tuple[int, int, str]] = {}
        skipped: list[str] = []
        for run in _read_all(paths, hints, skipped):
            played = [slot for slot, one in run.simulations.items() if not has_failed(one)]
            ranks[checked.tell()] = (len({task for task, _ in played}), len(played), run.name)
            checked.write(_pickled(run))
        if not ranks:
            names = ", ".join(map(str, paths))
            raise InputError("\n".join(skipped[:5]) or f"There are no result files in {names}.")
        yield from (f"Skipped: {reason}" for reason in skipped)
        added: Counter[str] = Counter()
        with Store(store_path, create=True) as store:
            if (sweep := store.sweep(name)) and sweep.origin == "sweep":
                raise InputError(f"{name!r} is a sweep that was run here. Give another --name.")
            with Claim(store, name) as claim:
                for offset in sorted(ranks, key=ranks.__getitem__, reverse=True):
                    checked.seek(offset)
                    yield from _add(store, name, pickle.load(checked), added)
                    claim.renew()
            refresh(store)
    news = " and ".join(counted(number, noun) for noun, number in (+added).items())
    yield f"Added {news} to {store_path}." if news else f"All of it is in {store_path} already."


def _read_all(paths: Sequence[Path], hints: Hints, skipped: list[str]) -> Iterator[ImportedRun]:
    for path in paths:
        with find_results(path) as files:
            for found in files:
                try:
                    yield read_run(found, hints)
                except NotARun as error:
                    skipped.append(str(error))
                except RecursionError:
                    raise InputError(f"{found.source.name} is nested too deeply.") from None


def _pickled(run: ImportedRun) -> bytes:
    try:
        return pickle.dumps(run)
    except RecursionError:
        raise InputError(f"{run.name} is nested too deeply.") from None


def _place(store: Store, name: str, run: ImportedRun) -> tuple[Sweep, dict[Slot, StoredEpisode]]:
    """The first of NAME, NAME-2, ... that has room for the run, and what it has of it."""
    for number in count(1):
        chosen = name if number == 1 else f"{name}-{number}"
        sweep = store.sweep(chosen) or _new_sweep(chosen, run)
        stored = episodes_by_slot(store, chosen, run)
        is_alike = (sweep.origin, sweep.protocol) == (run.origin, run.protocol)
        # A sweep that is older than editions is `seatau`, whatever files it was given.
        is_edition = sweep.edition == run.edition or _holds_part(stored, run)
        is_variant = not (sweep.retrieval and run.retrieval) or sweep.retrieval == run.retrieval
        is_same_line = not (sweep.calls and run.is_voice) or sweep.calls == timing_in(run.info)
        if is_alike and is_edition and is_variant and is_same_line and fits(stored, run):
            break
    return sweep, stored


def _holds_part(stored: dict[Slot, StoredEpisode], run: ImportedRun) -> bool:
    shared = (slot for slot in stored.keys() & run.simulations if stored[slot].termination_reason)
    return any(_is_same(stored[slot], run.simulations[slot]) for slot in shared)


def _add(store: Store, name: str, run: ImportedRun, added: Counter[str]) -> Iterator[str]:
    sweep, stored = _place(store, name, run)
    chosen = sweep.name
    plans = _plans(store, chosen, run, stored)
    rows = [sweep_row(_with_run(sweep, run)), *_planned_rows(run, plans, stored)]
    rows += new_rows(store, run, plans, stored)
    store.write(rows)
    tables = Counter(row.table for row in rows)
    added.update({"episode": tables["transcripts"], "review": tables["reviews"]})

    rewards = [one.reward_info.reward for one in run.simulations.values() if one.reward_info]
    mean = f", mean reward {sum(rewards) / len(rewards):.3f}" if rewards else ""
    lacking = len(run.slots) - len(run.simulations)
    edition = "" if sweep.edition == SEATAU.name else f" (edition {sweep.edition})"
    who = run.user.beside(run.label, [UserProfile(model, USUAL_STRATEGY) for model in sweep.users])
    yield run.name
    yield (
        f"  {run.cell}, {who}, in the sweep {chosen!r}{edition}: "
        f"{counted(len(run.simulations), 'simulation')} ({tables['transcripts']:,} new){mean}"
    )
    if lacking:
        yield f"  Trials of its tasks that it lacks, kept as pending: {lacking:,}."
    if chosen != name:
        yield (
            f"  It is apart because {name!r} has another run of this cell, or another edition, "
            "format, protocol, retrieval variant, or line or timing of calls."
        )
    yield from (f"  {note}" for note in run.notes)


def episodes_by_slot(store: Store, sweep: str, run: ImportedRun) -> dict[Slot, StoredEpisode]:
    """What the sweep has of this run's cell, contestant and user."""
    wanted = (run.cell, run.label, run.user)
    episodes = (one for one in Results(store).episodes(sweep) if one.plan.run == wanted)
    return {(one.plan.task_id, one.plan.trial): one for one in episodes}


def fits(stored: dict[Slot, StoredEpisode], run: ImportedRun) -> bool:
    """Could these episodes and this run be parts of one run?"""
    for slot, episode in stored.items():
        if episode.plan.agent_llm != run.agent_llm:
            return False
        simulation = run.simulations.get(slot)
        is_played = simulation and episode.termination_reason and not has_failed(simulation)
        if simulation and is_played and not _is_same(episode, simulation):
            return False
    return True


def _is_same(episode: StoredEpisode, simulation: Simulation) -> bool:
    if simulation.id == episode.plan.episode_id:  # our own export of it
        return True
    if simulation.id != episode.original.get("id"):
        return False
    return fingerprint(messages_of(simulation)) == fingerprint(episode.messages)


def new_rows(
    store: Store, run: ImportedRun, plans: dict[Slot, Planned], stored: dict[Slot, StoredEpisode]
) -> Iterator[Row]:
    """Those of the simulations and reviews that the store lacks."""
    run_digest, document = document_row(run_document(run))
    yield document
    for slot, simulation in run.simulations.items():
        plan = plans[slot]
        if _is_open(stored.get(slot), run, slot):
            yield from simulation_rows(plan, simulation, run_digest)
        known = {(review.kind, review.review_llm) for review in store.reviews(plan.episode_id)}
        for review in () if has_failed(simulation) else reviews_of(plan.episode_id, simulation):
            if (review.kind, review.review_llm) not in known:
                yield review_row(review)


def _is_open(episode: StoredEpisode | None, run: ImportedRun, slot: Slot) -> bool:
    """Whether the run has got further in this slot than the store."""
    if episode is None:
        return True
    if slot not in run.simulations:
        return False
    return episode.status == "pending" or (
        episode.status == "failed" and not has_failed(run.simulations[slot])
    )


def _planned_rows(
    run: ImportedRun, plans: dict[Slot, Planned], stored: dict[Slot, StoredEpisode]
) -> Iterator[Row]:
    contexts = (run.context(one) for one in (None, *run.simulations.values()))
    for context in {context.policy: context for context in contexts}.values():
        yield document_row(context._asdict())[1]
    for task in run.tasks.values():
        yield document_row(task.model_dump())[1]
    for slot in run.slots:
        if _is_open(stored.get(slot), run, slot):
            yield episode_row(plans[slot])


def _plans(
    store: Store, sweep: str, run: ImportedRun, stored: dict[Slot, StoredEpisode]
) -> dict[Slot, Planned]:
    taken = store.statuses(sweep)

    def id_of(slot: Slot) -> str:
        if slot in stored:
            return stored[slot].plan.episode_id
        place = sweep, run.cell, run.label, run.user, slot
        return imported_id(*place, is_first=imported_id(*place) not in taken)

    return {slot: _plan(sweep, run, slot, id_of(slot)) for slot in run.slots}


def _plan(sweep: str, run: ImportedRun, slot: Slot, episode_id: str) -> Planned:
    simulation = run.simulations.get(slot)
    return Planned(
        episode_id=episode_id,
        sweep=sweep,
        identity=episode_id,  # an imported episode shares its calls with no other
        **run.cell._asdict(),
        agent_label=run.label,
        agent_llm=run.agent_llm,
        agent_strategy=run.agent_strategy,
        **run.user._asdict(),
        task_id=slot[0],
        trial=slot[1],
        seed=simulation.seed if simulation else None,
        task_digest=digest_of(run.tasks[slot[0]].model_dump()),
        context_digest=digest_of(run.context(simulation)._asdict()),
    )


def _new_sweep(name: str, run: ImportedRun) -> Sweep:
    conditions = run.info.model_dump(include={"max_steps", "max_errors", "seed"})
    return Sweep(
        name,
        datetime.now(UTC).isoformat(timespec="milliseconds"),
        origin=run.origin,
        version=version("seatau-harness"),
        protocol=run.protocol,
        edition=run.edition,
        conditions=conditions,
    )


def _with_run(sweep: Sweep, run: ImportedRun) -> Sweep:
    agent, ours, code = run.info.agent_info, run.info.seatau_harness, run.cell.language
    contestant = {"model": run.agent_llm, "args": agent.llm_args or {}}
    sweep.contestants.setdefault(
        run.label, contestant | {"strategy": run.agent_strategy, "revision": None}
    )
    if run.user.user_llm:
        sweep.users.setdefault(run.user.user_llm, run.info.user_info.llm_args or {})
    sweep.retrieval = sweep.retrieval or run.retrieval
    if run.is_voice:
        sweep.calls = timing_in(run.info)
    sweep.languages.setdefault(code, ours.language_name if ours else language_name(code))
    return sweep
