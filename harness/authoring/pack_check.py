"""What a pack holds: each cell is really compiled, and each of its tasks set up."""

from collections.abc import Sequence
from dataclasses import dataclass

from seatau_harness.authoring.domain_proof import Proof, prove
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.domains.domain import is_built_in
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import all_domains, baseline_cell, plan_cells
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.personas import personas_of
from seatau_harness.localization.packs.staleness import stale_files
from seatau_harness.localization.translation.outdated import outdated_files
from seatau_harness.metrics.audit.refused_actions import refused_actions

MOST_REFUSED = 20


@dataclass(frozen=True)
class Checked:
    pack: Pack
    tasks: dict[CellId, int]  # of the cells that can run
    problems: dict[CellId, str]  # of those that cannot
    cells: list[CellId]
    stale: dict[tuple[str, str, str], str]  # (domain, language, file) -> why
    refused: list[str]  # a notice of expected actions that their tools refuse
    proofs: dict[str, Proof]  # of the domains that are not built in


def check_pack(pack: Pack, domains: Sequence[str] = ()) -> Checked:
    personas_of(pack)  # which refuses a file that cannot be read
    cells = _cells_of(pack, domains)
    names = dict.fromkeys(cell.domain for cell in cells)
    proofs = {name: prove(pack, name) for name in names if not is_built_in(name)}
    tasks, problems = {}, {}
    playable: list[tuple[Cell, Task]] = []
    for cell in cells:
        try:
            playable += (own := _set_up_tasks(pack, cell))
            tasks[cell] = len(own)
        except InputError as error:
            problems[cell] = str(error).removeprefix(f"{cell} cannot run. ")
            if cell.is_baseline and cell.domain in proofs and proofs[cell.domain].problems:
                problems[cell] = "The domain has the problems below."
    stale = {
        (folder, language, name): reason
        for folder in pack.domain_folders
        for language in pack.other_languages(folder)
        for name, reason in stale_files(pack, folder, language).items()
    }
    for domain in (pack.domain(name) for name, proof in proofs.items() if not proof.problems):
        for language in pack.other_languages(domain.folder):
            found = outdated_files(pack, domain, language).items()
            stale |= {(domain.folder, language, name): reason for name, reason in found}
    return Checked(
        pack, tasks, problems, cells, stale, refused_actions(playable, MOST_REFUSED), proofs
    )


def _cells_of(pack: Pack, domains: Sequence[str]) -> list[CellId]:
    """The whole matrix, and untranslated the domains that a sweep runs only when they are named."""
    cells = plan_cells(pack, domains=domains, tool_mixes=pack.mixes)
    if domains:
        return cells
    planned = {cell.domain for cell in cells}
    return cells + [baseline_cell(pack, d) for d in all_domains(pack) if d not in planned]


def _set_up_tasks(pack: Pack, cell_id: CellId) -> list[tuple[Cell, Task]]:
    cell = compile_cell(pack, cell_id)
    tasks = cell.tasks()
    for task in tasks:
        Dialogue(cell, task)  # which fills in the prompts and applies the initial state
    return [(cell, task) for task in tasks]
