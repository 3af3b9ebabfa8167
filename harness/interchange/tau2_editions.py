"""Which edition of the benchmark wrote a result file. Only our own exports say so."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from seatau_harness.common.cell_id import CellId
from seatau_harness.domains.tasks import Task
from seatau_harness.interchange.tau2_cells import standard
from seatau_harness.interchange.tau2_shapes import Info, Simulation
from seatau_harness.localization.packs.components import MIX_SCENARIO
from seatau_harness.localization.packs.editions import SEATAU, TAU2, TAU_BENCH, UPSTREAM_2

_SEATAU_KEYS = {"lang_id", "lang_components", "seatau_info"}  # it writes them even when null


def edition_of(
    info: Info, origin: str, cell: CellId, place: PurePosixPath, simulations: Iterable[Simulation]
) -> str:
    if origin == TAU_BENCH:
        return TAU_BENCH
    if ours := info.seatau_harness:
        return ours.edition
    if info.is_upstream_2:
        return UPSTREAM_2
    # SEATauBench's early files have none of its keys, but lie in its folders.
    folders = {name.lower() for name in place.parent.parts[-2:]}
    is_filed = cell.scenario != "english" or folders & {*standard().scenarios, MIX_SCENARIO}
    is_marked = _SEATAU_KEYS & info.model_fields_set or any(map(_has_its_marks, simulations))
    return SEATAU.name if is_filed or is_marked else TAU2.name


def _has_its_marks(simulation: Simulation) -> bool:
    """Only SEATauBench scores languages, and only its phone replies in JSON."""
    notes = simulation.reward_info and simulation.reward_info.info
    turns = (turn for turn in simulation.messages or () if turn.role == "tool")
    return bool(notes and notes.language_correctness) or any(
        '"status_bar": {' in (turn.content or "") for turn in turns
    )


def by_canonical_ids(tasks: dict[str, Task], simulations: Iterable[Simulation]) -> dict[str, Task]:
    """Give 2.0's regional tasks, and their simulations, the ids that pair them across languages."""
    canonical = {}
    for simulation in simulations:
        context = simulation.language_context
        if context and context.canonical_task_id:
            canonical[simulation.task_id] = context.canonical_task_id
            simulation.task_id = context.canonical_task_id
    renamed = {
        canonical[key]: task.model_copy(update={"id": canonical[key]})
        for key, task in tasks.items()
        if key in canonical
    }
    return {key: task for key, task in tasks.items() if key not in canonical} | renamed
