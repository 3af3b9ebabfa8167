"""Which cells an environment serves, and which of their tasks."""

from collections.abc import Iterable
from typing import NamedTuple

from pydantic import ValidationError

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.agents.outside import SoloCaller
from seatau_harness.conversation.registry import agent_strategy
from seatau_harness.domains.tasks import Task
from seatau_harness.gym.settings import GymSettings
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.components import MIX_SCENARIO
from seatau_harness.localization.packs.pack import Pack


class CellTask(NamedTuple):
    """A task in a cell."""

    cell: str  # such as l2_domain/retail/th
    task: Task


def cells_of(pack: Pack, settings: GymSettings) -> dict[str, Cell]:
    repairs = Repairs.of(settings.protocol, settings.repairs)

    def compiled(key: CellId) -> Cell:
        return pack.share(
            ("cell", key, repairs, repr(settings.retrieval)),
            lambda: compile_cell(pack, key, repairs=repairs, retrieval=settings.retrieval),
        )

    return {str(key): compiled(key) for key in _cell_ids(pack, settings)}


def _cell_ids(pack: Pack, settings: GymSettings) -> list[CellId]:
    """With no scenario, a language means the fully translated one, and a mix `l2_tools`."""
    domains, mixes = settings.chosen("domain", "domains"), settings.chosen("tool_mix", "tool_mixes")
    codes = [pack.language(name).code for name in settings.chosen("language", "languages")]
    baselines = plan_cells(pack, ["english"], domains)
    sources = {key.language for key in baselines}
    second = [code for code in codes if sources != {code}]
    if settings.tool_mix and settings.language and second:
        raise InputError("Give a language or a tool_mix, not both.")
    if scenarios := settings.chosen("scenario", "scenarios"):
        ids = plan_cells(pack, scenarios, domains, codes or sources, mixes)
        if mixes and not any(key.tool_mix for key in ids):
            raise InputError(f"The scenario {ids[0].scenario} takes no tool_mix.")
        return ids
    ids = []
    if not (second or mixes):
        ids += baselines
    elif settings.languages:
        ids += [key for key in baselines if key.language in codes]
    if second:
        ids += plan_cells(pack, ["l2_domain"], domains, second)
    if mixes:
        ids += plan_cells(pack, [MIX_SCENARIO], domains, (), mixes)
    return ids


def entries_of(
    cells: dict[str, Cell], settings: GymSettings, given: Iterable[Task | Json] | None
) -> list[CellTask]:
    own = None if given is None else [task_of(task) for task in given]
    if own and len({cell.id.domain for cell in cells.values()}) > 1:
        raise InputError("Your own tasks belong to one domain: name only that one.")
    accepts = SoloCaller.accepts if settings.solo_mode else agent_strategy(settings.agent).accepts
    entries = []
    for name, cell in cells.items():
        tasks = list(filter(accepts, cell.tasks(settings.task_split_name))) if own is None else own
        if own:
            tasks = list(map(cell.adopt, own))
        if not tasks:
            raise InputError(f"There is no task to play in {name}.")
        entries += [CellTask(name, task) for task in tasks]
    return entries


def task_of(given: Task | Json) -> Task:
    try:
        return given if isinstance(given, Task) else Task.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "it"
        raise InputError(f"That is not a task. {place}: {problem['msg']}") from None
