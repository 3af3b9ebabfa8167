"""Runs every check on every cell and language folder, and says each thing once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.domains.domain import get_domain
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import all_domains, plan_cells
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.audit import (
    by_ear,
    documents,
    files,
    lost_values,
    names,
    offered_values,
    scoring,
    wording,
)
from seatau_harness.metrics.audit.finding import CHECKS, SEVERITIES, Finding
from seatau_harness.metrics.audit.measures import Measures, measure_cell, mislabelled_text
from seatau_harness.metrics.audit.texts import read_translation
from seatau_harness.metrics.languages.language import LanguageDetector

FAIRNESS_CHECKS = (
    scoring.failing_perfect_play,
    scoring.failing_actions,
    scoring.fragile_answers,
    scoring.fragile_arguments,
    documents.unnamed_tools,
    documents.unexpected_calls,
    offered_values.rejected_in_descriptions,
    offered_values.rejected_in_schemas,
    lost_values.lost_from_scenarios,
)
TRANSLATION_CHECKS = (
    files.changed_data,
    files.stale,
    names.ambiguous_enums,
    names.inconsistent_names,
    wording.damaged_text,
    wording.left_in_english,
    wording.changed_meaning,
    wording.lost_from_documents,
)
_REFERENCE = Repairs()
_DEFAULT_VARIANT = Retrieval()


def audit(
    pack: Pack,
    *,
    domains: Iterable[str] = (),
    languages: Iterable[str] = (),
    detector: LanguageDetector | None = None,
    repairs: Repairs = _REFERENCE,
    split: str = "base",
    retrieval: Retrieval = _DEFAULT_VARIANT,
    is_spoken: bool = False,
) -> list[Finding]:
    """The pack's faults, the gravest first. No model is called.

    With no `languages`, the source, every second language and every tool mix is checked.
    """
    cell_ids = _chosen_cells(pack, domains, languages)
    seen_in: dict[Finding, list[str]] = {}
    for cell_id in cell_ids:
        for finding in _audit_cell(pack, cell_id, repairs, retrieval, split, detector, is_spoken):
            placed = _placed(finding, cell_id.domain, cell_id.language)
            seen_in.setdefault(placed, []).append(str(cell_id))
    findings = [replace(f, cells=tuple(dict.fromkeys(cells))) for f, cells in seen_in.items()]
    for domain, code in dict.fromkeys((c.domain, c.language) for c in cell_ids):
        if code != pack.source_language(get_domain(domain).folder):
            said = {f.message for f in findings if f.check == "unusable_cell"}
            findings += [
                _placed(finding, domain, code)
                for finding in _audit_translation(pack, domain, code, split)
                if finding.check != "unusable_cell" or finding.message not in said
            ]
    order = list(CHECKS)
    return sorted(findings, key=lambda f: (SEVERITIES.index(f.severity), order.index(f.check)))


def measure(
    pack: Pack,
    *,
    domains: Iterable[str] = (),
    languages: Iterable[str] = (),
    detector: LanguageDetector | None = None,
    repairs: Repairs = _REFERENCE,
    split: str = "base",
    retrieval: Retrieval = _DEFAULT_VARIANT,
) -> list[Measures]:
    """For each domain and language, the rates of the cell in which everything is in it."""
    measured = {}
    for cell_id in _chosen_cells(pack, domains, languages):
        try:
            cell = compile_cell(pack, cell_id, repairs=repairs, retrieval=retrieval)
            if _has_own_tasks(cell):
                measured[cell_id[1:]] = measure_cell(cell, cell.tasks(split), detector)
        except InputError:
            continue  # `audit` reports it
    return list(measured.values())


def flagged_tasks(cell: Cell, tasks: Sequence[Task]) -> dict[str, list[str]]:
    """The tasks that are unfair in this cell, each with the checks that find an error in it."""
    flagged: dict[str, list[str]] = {}
    for check in FAIRNESS_CHECKS:
        for finding in check(cell, tasks):
            for task_id in finding.task_ids if finding.severity == "error" else ():
                if finding.check not in flagged.setdefault(task_id, []):
                    flagged[task_id].append(finding.check)
    return flagged


def _chosen_cells(pack: Pack, domains: Iterable[str], languages: Iterable[str]) -> list[CellId]:
    codes = [pack.language(name).code for name in languages]
    cells = plan_cells(
        pack, (), list(domains) or all_domains(pack), codes, () if codes else pack.mixes
    )
    return [cell for cell in cells if not codes or cell.language in codes]


def _audit_cell(
    pack: Pack,
    cell_id: CellId,
    repairs: Repairs,
    retrieval: Retrieval,
    split: str,
    model: LanguageDetector | None,
    is_spoken: bool,
) -> Iterator[Finding]:
    if split not in pack.splits(cell_id.domain):
        pack.task_ids(cell_id.domain, split)  # the user's slip, and no fault of the pack
    try:
        cell = compile_cell(pack, cell_id, repairs=repairs, retrieval=retrieval)
        tasks = cell.tasks(split)
        for check in (*FAIRNESS_CHECKS, scoring.passing_idle_play):
            yield from check(cell, tasks)
        if is_spoken:
            yield from by_ear.sound_alikes(cell, tasks)
    except InputError as error:
        yield Finding("unusable_cell", "error", str(error).removeprefix(f"{cell_id} cannot run. "))
        return
    if model and _has_own_tasks(cell):
        yield from mislabelled_text(cell, tasks, model)


def _audit_translation(pack: Pack, domain: str, language: str, split: str) -> Iterator[Finding]:
    yield from files.undecodable(pack, get_domain(domain).folder, language)
    try:
        tasks = pack.tasks(domain, split)
        translation = read_translation(pack, get_domain(domain), language, tasks)
        for check in TRANSLATION_CHECKS:
            yield from check(translation)
    except InputError as error:
        yield Finding("unusable_cell", "error", str(error))


def _has_own_tasks(cell: Cell) -> bool:
    return "tasks" in cell.components or not cell.components


def _placed(finding: Finding, domain: str, language: str) -> Finding:
    return replace(finding, domain=domain, language=finding.language or language)
