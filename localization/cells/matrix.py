"""The matrix: which cells a choice of scenarios, domains, languages and mixes stands for."""

from collections.abc import Collection, Iterable, Sequence

from seatau_harness.common.cell_id import SOURCE, CellId
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.names import normalised
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.localization.cells.tool_mix import mix_name
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.components import MIX_SCENARIO
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack

_NAME_IT = "Name your own as --domains module:OBJECT, from the folder of its module."
_PAPER_ORDER = ("english", "l2_interaction", "l2_tools", "l2_domain")


def plan_cells(
    pack: Pack,
    scenarios: Iterable[str] = (),
    domains: Iterable[str] = (),
    languages: Iterable[str] = (),
    tool_mixes: Iterable[str] = (),
) -> list[CellId]:
    """An empty choice means all scenarios, all domains, all second languages and no mix.

    `english` and `source` both stand for each domain as it was written.
    """
    known = _distinct([*pack.scenarios, MIX_SCENARIO, SOURCE])
    chosen = [spelt("scenario", name, known) for name in scenarios]
    chosen = _distinct("english" if name == SOURCE else name for name in chosen)
    names = _distinct(domain_name(pack, name) for name in domains)
    names = names or default_domains(all_domains(pack))
    codes = _distinct(pack.language(name).code for name in languages)
    folders = {name: get_domain(name).folder for name in names}
    sources = {name: pack.source_language(folder) for name, folder in folders.items()}
    mixes = _distinct(mix_name(pack, name) for name in tool_mixes)

    cells: list[CellId] = []
    for scenario in chosen or _distinct([*_PAPER_ORDER, *pack.scenarios]):
        if scenario == MIX_SCENARIO and scenario not in pack.scenarios:
            if not mixes:
                raise InputError(f"The scenario {MIX_SCENARIO} needs a tool mix.")
            cells += [CellId("l2_tools", n, sources[n], mix) for n in names for mix in mixes]
        if scenario not in pack.scenarios:
            continue
        components = pack.scenarios[scenario]
        for name, source in sources.items():
            if components:
                others = codes or pack.other_languages(folders[name])
                cells += [CellId(scenario, name, code) for code in others if code != source]
            else:
                cells.append(CellId(scenario if source == ENGLISH else SOURCE, name, source))
            if "tool_mix" in components:
                cells += [CellId(scenario, name, source, mix) for mix in mixes]
    if not cells:
        written = _distinct(pack.languages[code].display_name for code in sources.values())
        baseline = "english" if set(sources.values()) == {ENGLISH} else SOURCE
        raise InputError(
            f"Nothing to run: {', '.join(chosen or pack.scenarios)} needs a language other than "
            f"{' or '.join(written)}. The scenario `{baseline}` runs in {' or '.join(written)}."
        )
    return list(dict.fromkeys(cells))


def baseline_cell(pack: Pack, domain: str) -> CellId:
    """Return the cell in which a domain runs as it was written."""
    source = pack.source_language(get_domain(domain).folder)
    return CellId("english" if source == ENGLISH else SOURCE, domain, source)


def spelt(kind: str, name: str, valid: Collection[str]) -> str:
    """The valid name that this one is, whatever its letter case and its hyphens or underscores."""
    for candidate in valid:
        if normalised(candidate) == normalised(name):
            return candidate
    raise unknown(kind, name, valid)


def domain_name(pack: Pack, name: str) -> str:
    """An installed domain's name as it is registered, or `my_module:Thing` as it is given."""
    if ":" not in name:
        name = spelt("domain", name, _distinct([*domain_names(), *pack.domain_folders]))
        if name not in domain_names():
            raise InputError(
                f"The pack has data for {name!r}, but no such domain is installed. {_NAME_IT}"
            )
    if (folder := get_domain(name).folder) not in pack.domain_folders:
        raise InputError(f"The pack {pack.location} has no {layout.domain_file(folder, '')}.")
    return name


def default_domains(names: Sequence[str]) -> list[str]:
    """Those of these domains that run when none is named.

    Beside others, a variant or a domain with documents runs only when it is named.
    """
    installed = {name: get_domain(name) for name in names if name in domain_names()}
    main = [name for name, one in installed.items() if one.folder == name and not one.configure]
    return main or list(names)


def all_domains(pack: Pack) -> list[str]:
    """But for a variant, which uses another domain's data."""
    if names := [name for name in pack.domain_folders if name in domain_names()] or pack.domains:
        return names
    raise InputError(
        f"The pack {pack.location} has data for no installed domain. "
        f"It has: {', '.join(pack.domain_folders) or 'none'}. {_NAME_IT}"
    )


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
