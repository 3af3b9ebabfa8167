"""Which translated files no longer match their original, be that a file or a domain's code."""

from collections.abc import Iterable

from seatau_harness.common.errors import InputError
from seatau_harness.common.wording import listed
from seatau_harness.domains.domain import Domain
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.staleness import code_digests, stale_files


def outdated_files(pack: Pack, domain: Domain, code: str) -> dict[str, str]:
    """Return why each file of a language is stale, by its name."""
    # Imported here, since every sweep loads this module and few need the translator's code.
    from seatau_harness.localization.translation.originals import code_documents

    found = stale_files(pack, domain.folder, code)
    recorded = {} if domain.is_built_in else code_digests(pack, domain.folder, code)
    for document in code_documents(pack, domain, code) if recorded else ():
        is_changed = recorded.get(document.name, document.digest) != document.digest
        if is_changed and pack.exists(document.path):
            found[document.name] = "the domain's code has changed since it was translated"
    return found


def refuse_outdated(cells: Iterable[Cell]) -> None:
    """Refuse an own domain's stale translation, whose gap would be that of the edit."""
    found: dict[str, None] = {}
    for cell in (one for one in cells if one.domain.is_sound):
        for code, names in _files_read(cell).items():
            for name, reason in outdated_files(cell.pack, cell.domain, code).items():
                if name in names:
                    found[f"{layout.domain_file(cell.domain.folder, name, code)}: {reason}"] = None
    if found:
        title = "These translations are stale. Run `translate` again, which keeps the other texts:"
        raise InputError(listed(title, list(found)))


def _files_read(cell: Cell) -> dict[str, set[str]]:
    """Return the translated files that a cell reads, by language."""
    domain, words = cell.domain, (*layout.SCHEMA_FILES, layout.TOOL_RETURNS)
    found: dict[str, set[str]] = {}
    for code, names in (
        (cell.language_of("policy"), (*domain.policies, *domain.solo_policies)),
        (cell.language_of("tasks"), (layout.TASKS,)),
        (cell.language_of("db"), (*domain.database_files, *words)),
        (cell.language_of("tools"), (layout.USER_TOOLS, *layout.SCHEMA_FILES)),
        *((code, (layout.TOOLS,)) for code in set(cell.tool_languages.values())),
    ):
        if code != cell.source.code:
            found.setdefault(code, set()).update(names)
    return found
