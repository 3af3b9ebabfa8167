"""A result file as a run: one contestant's simulations in one cell, with no key in them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import DUPLEX, PLAIN, TEXT, USUAL_STRATEGY, UserProfile
from seatau_harness.domains.banking import BANKING
from seatau_harness.domains.banking.retrieval.variants import options_of, variant_name
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.domains.tasks import Task, absent_task
from seatau_harness.interchange import tau2_ticks, tau_bench
from seatau_harness.interchange.sources import Found
from seatau_harness.interchange.tau2_cells import label_of, recognise, standard, unread_language
from seatau_harness.interchange.tau2_editions import by_canonical_ids, edition_of
from seatau_harness.interchange.tau2_secrets import scrubbed, without_keys
from seatau_harness.interchange.tau2_shapes import (
    USER_NAMES,
    Info,
    Simulation,
    Tau2Message,
    Tau2Results,
)
from seatau_harness.localization.packs.editions import EDITIONS, SEATAU
from seatau_harness.localization.packs.shapes import misspelling, validate_foreign
from seatau_harness.localization.packs.task_file import name_some
from seatau_harness.metrics.diagnosis.task_fit import are_ids_wrong, described, find_misfits
from seatau_harness.metrics.speech.ticks import Timeline
from seatau_harness.store.values import UNKNOWN, Context

MOST_EPISODES = 500_000  # in one file
Slot = tuple[str, int]  # task id, trial


class NotARun(InputError):
    """The file may be whole, but it holds no results, or none that can be placed in a cell."""


class Hints(NamedTuple):
    """What the user says of files that do not say it themselves."""

    domain: str | None = None
    agent_llm: str | None = None
    label: str | None = None
    edition: str | None = None


@dataclass
class ImportedRun:
    name: str  # of its file
    origin: str
    timestamp: str | None
    info: Info
    cell: CellId
    components: frozenset[str]
    label: str
    tasks: dict[str, Task]
    simulations: dict[Slot, Simulation]
    notes: list[str]
    edition: str = SEATAU.name
    is_voice: bool = False

    @property
    def agent_llm(self) -> str:
        return _agent_of(self.info)[0]

    @property
    def agent_strategy(self) -> str:
        return _agent_of(self.info)[1]

    @property
    def user(self) -> UserProfile:
        name, said = self.info.user_info.implementation, self.info.seatau_harness
        name = USER_NAMES[USUAL_STRATEGY] if name == tau2_ticks.USER else name
        strategy = next((ours for ours, theirs in USER_NAMES.items() if theirs == name), name)
        channel = DUPLEX if self.is_voice else TEXT
        manner = (said.persona, said.channel) if said else (PLAIN, channel)
        return UserProfile(strategy and (self.info.user_info.llm or UNKNOWN), strategy, *manner)

    @property
    def protocol(self) -> str:
        return self.info.seatau_harness.protocol if self.info.seatau_harness else "reference"

    @property
    def retrieval(self) -> Json:
        """As a sweep records it. A variant or options that we don't know stay as they are given."""
        if self.cell.domain != BANKING.name:
            return {}
        name, options = self.info.retrieval_config, self.info.retrieval_config_kwargs
        with suppress(InputError):
            name = variant_name(name)
            options = options_of(options).model_dump(exclude_defaults=True)
        return Retrieval(name, options or None)._asdict()

    @property
    def slots(self) -> list[Slot]:
        """Those that it was meant to fill, whether or not it got that far."""
        meant = [(task, trial) for task in self.tasks for trial in range(self.info.num_trials)]
        return list(dict.fromkeys([*meant, *self.simulations]))

    def context(self, simulation: Simulation | None) -> Context:
        def labels(component: str) -> list[str]:
            code = self.cell.language if component in self.components else "en"
            return list(known.labels) if (known := standard().languages.get(code)) else [code]

        ours = self.info.seatau_harness
        return Context(
            (simulation and simulation.policy) or self.info.environment_info.policy,
            self.info.user_info.global_simulation_guidelines or "",
            sorted(self.components),
            ours.agent_labels if ours else labels("agent_system"),
            ours.user_labels if ours else labels("user_system"),
        )


def read_run(found: Found, hints: Hints) -> ImportedRun:
    source, origin = found.source, "tau2"
    match parsed := source.parse():
        case [{"traj": _}, *_]:
            parsed = tau_bench.as_tau2(parsed, source, hints.domain, hints.agent_llm)
            origin = "tau-bench"
        case (
            {"info": _, "tasks": _} | {"simulations": _, "info": _} | {"simulations": _, "tasks": _}
        ):
            pass
        case _:
            raise (InputError if found.is_certain else NotARun)(
                f"{source.name} is not a result file: tau2's is an object with `info`, `tasks` and "
                "`simulations`, and tau-bench's is a list of entries with `traj`."
            )
    secrets: list[str] = []
    parsed["info"] = without_keys(parsed.get("info"), secrets)
    results = validate_foreign(Tau2Results, parsed, source.name)
    info = results.info
    slip = misspelling(results, parsed)  # while they are as the file had them
    simulations = list(_simulations(results, found))
    is_voice = bool(info.audio_native_config) or any(map(timeline_of, simulations))
    if not (recognised := recognise(info, source.place)):
        raise NotARun(
            f"{source.name} does not say which second language or tool mix it is in. Set "
            "`lang_id`, or `seatau_info.tool_mix_config`, in its `info`."
        )
    is_stated = info.seatau_harness or info.lang_id or recognised[0].scenario != "english"
    if not is_stated and (key := unread_language(parsed["info"])):
        raise NotARun(
            f"{source.name} names a language under `info.{key}`, which is not read. Set `lang_id` "
            "in its `info`, to en if it is in English."
        )
    info.agent_info.llm = info.agent_info.llm or hints.agent_llm
    origin = info.seatau_harness.origin if info.seatau_harness else origin
    label = hints.label or (info.seatau_harness and info.seatau_harness.agent_label)
    label = label or label_of(*_agent_of(info))
    tasks = by_canonical_ids(_tasks(results, source.name), simulations)
    if is_voice and not tasks:  # trimmed for the interaction metrics, which need none
        tasks = {one.task_id: absent_task(one.task_id) for one in simulations}
    run = ImportedRun(
        source.name, origin, results.timestamp, info, *recognised, label, tasks, {}, []
    )
    run.is_voice = is_voice
    run.edition = edition_of(info, origin, run.cell, source.place, simulations)
    if hints.edition and run.edition in EDITIONS:
        run.edition = hints.edition
    for simulation in simulations:
        _check(simulation, run)
        if simulation.info:
            simulation.info = scrubbed(simulation.info, secrets)
    _number(simulations, run)
    if times := [one.start_time for one in simulations if one.start_time and not one.started_at]:
        run.notes.append(f"Times such as {times[0][:40]!r} are not ISO times: started_at is empty.")
    if slip:
        run.notes.append(f"The key {slip.key!r}, as at {slip.place}, is unknown and is not read.")
    run.notes += _misfit_warning(run)
    return run


def timeline_of(simulation: Simulation) -> Timeline | None:
    return simulation.ticks if isinstance(simulation.ticks, Timeline) else None


def _agent_of(info: Info) -> tuple[str, str]:
    """Return the model and the strategy by our names. A voice run writes `provider:model`."""
    model, strategy = info.agent_info.llm or UNKNOWN, info.agent_info.implementation
    if strategy != tau2_ticks.AGENT:
        return model, strategy
    return re.sub(r"^(\w+):", r"\1/", model), "llm_agent"


def _misfit_warning(run: ImportedRun) -> Iterator[str]:
    scored = ((one, one.reward_info) for one in run.simulations.values())
    published = ((run.tasks[one.task_id], info.written()) for one, info in scored if info)
    if misfits := find_misfits(run.tasks.values(), published):
        yield f"warning: In this file, {described(misfits, len(run.simulations))}"
    if are_ids_wrong(misfits):
        yield (
            "Its mean stands, and `score` keeps its published rewards. Its tasks' texts, and "
            "comparisons task by task, cannot be trusted."
        )


def _tasks(results: Tau2Results, name: str) -> dict[str, Task]:
    tasks: dict[str, Task] = {}
    for task in results.tasks:
        if tasks.setdefault(task.id, task) != task:
            raise InputError(f"{name}: two tasks have the id {task.id!r}.")
        if not task.id.isprintable():
            raise InputError(f"{name}: the task id {task.id!r} is not plain text.")
        if task.initial_state and (history := task.initial_state.message_history):
            turns = validate_foreign(
                list[Tau2Message], history, f"{name}, the history of task {task.id!r}"
            )
            history[:] = [turn.completed() for turn in turns]
    if len(tasks) * results.info.num_trials > MOST_EPISODES:
        raise InputError(f"{name} plans more than the limit of {MOST_EPISODES:,} simulations.")
    return tasks


def _simulations(results: Tau2Results, found: Found) -> Iterator[Simulation]:
    """A call is made small before the next is read, since its file takes megabytes."""
    voice = results.info.audio_native_config
    inline = (
        (one, f"{found.source.name}, simulation {one.id}") for one in results.simulations or ()
    )
    for one, name in inline if results.simulations else _parts(results, found):
        if voice or not one.messages:
            tau2_ticks.read_call(one, name, voice.tick_duration_seconds if voice else None)
        yield one


def _parts(results: Tau2Results, found: Found) -> Iterator[tuple[Simulation, str]]:
    stems = {part.stem for part in found.parts}
    if missing := [one.id for one in results.simulation_index or () if one.id not in stems]:
        raise InputError(
            f"{found.source.name} lists the {name_some('simulation', missing)}, which the folder "
            "`simulations` beside it lacks."
        )
    return ((validate_foreign(Simulation, p.parse(), p.name), p.name) for p in found.parts)


def _check(simulation: Simulation, run: ImportedRun) -> None:
    if simulation.task_id not in run.tasks:
        raise InputError(
            f"{run.name} has a simulation of the task {simulation.task_id!r}, which is not among "
            "its `tasks`."
        )
    messages = simulation.messages or []
    for turn, *_ in simulation.seatau_harness.labels:
        if turn >= len(messages) or messages[turn].role == "tool":
            simulation.seatau_harness.labels = []  # the transcript was edited since


def _number(simulations: list[Simulation], run: ImportedRun) -> None:
    """Give each its own trial. Files that were joined by hand have the same one several times."""
    waiting: dict[str, list[Simulation]] = defaultdict(list)
    copies = moved = 0
    for one in sorted(
        simulations, key=lambda one: one.termination_reason == "infrastructure_error"
    ):
        if one.trial is None:
            waiting[one.task_id].append(one)
        elif (holder := run.simulations.setdefault((one.task_id, one.trial), one)) is not one:
            if holder == one or one.termination_reason == "infrastructure_error":
                copies += 1
            else:
                moved += 1
                waiting[one.task_id].append(one)
    for task_id, others in waiting.items():
        free = (slot for n in count() if (slot := (task_id, n)) not in run.simulations)
        run.simulations |= dict(zip(free, others, strict=False))
    if copies:
        run.notes.append(f"Copies, and failed tries that were run again, left out: {copies}.")
    if moved:
        run.notes.append(f"Simulations whose trial was taken, given the next free one: {moved}.")
