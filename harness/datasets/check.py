"""What a pack holds: each cell is really compiled, and each of its tasks set up."""

from dataclasses import dataclass

from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cell import CellId, compile_cell, plan_cells
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.staleness import stale_files


@dataclass(frozen=True)
class Checked:
    pack: Pack
    tasks: dict[CellId, int]  # of the cells that can run
    problems: dict[CellId, str]  # of those that cannot
    cells: list[CellId]
    stale: dict[tuple[str, str, str], str]  # (domain, language, file) -> why


def check_pack(pack: Pack) -> Checked:
    cells = plan_cells(pack, tool_mixes=pack.mixes)
    tasks, problems = {}, {}
    for cell in cells:
        try:
            tasks[cell] = _count_tasks(pack, cell)
        except InputError as error:
            problems[cell] = str(error).removeprefix(f"{cell} cannot run. ")
    stale = {
        (folder, language, name): reason
        for folder in pack.domain_folders
        for language in pack.second_languages
        for name, reason in stale_files(pack, folder, language).items()
    }
    return Checked(pack, tasks, problems, cells, stale)


def _count_tasks(pack: Pack, cell_id: CellId) -> int:
    cell = compile_cell(pack, cell_id)
    tasks = cell.tasks()
    for task in tasks:
        Dialogue(cell, task)  # which fills in the prompts and applies the initial state
    return len(tasks)
