"""The matrix: which cells a choice of scenarios, domains, languages and mixes stands for."""

from collections.abc import Collection, Iterable, Sequence

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.names import normalised
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.localization.cells.tool_mix import mix_name
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.components import MIX_SCENARIO
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack

_PAPER_ORDER = ("english", "l2_interaction", "l2_tools", "l2_domain")


def plan_cells(
    pack: Pack,
    scenarios: Iterable[str] = (),
    domains: Iterable[str] = (),
    languages: Iterable[str] = (),
    tool_mixes: Iterable[str] = (),
) -> list[CellId]:
    """An empty choice means all scenarios, all domains, all second languages and no mix."""
    chosen = _distinct(spelt("scenario", n, [*pack.scenarios, MIX_SCENARIO]) for n in scenarios)
    names = _distinct(domain_name(pack, name) for name in domains)
    names = names or default_domains(all_domains(pack))
    codes = _distinct(pack.language(name).code for name in languages) or pack.second_languages
    mixes = _distinct(mix_name(pack, name) for name in tool_mixes)

    cells: list[CellId] = []
    for scenario in chosen or _distinct([*_PAPER_ORDER, *pack.scenarios]):
        if scenario == MIX_SCENARIO and scenario not in pack.scenarios:
            if not mixes:
                raise InputError(f"The scenario {MIX_SCENARIO} needs a tool mix.")
            cells += [CellId("l2_tools", name, ENGLISH, mix) for name in names for mix in mixes]
        if scenario not in pack.scenarios:
            continue
        components = pack.scenarios[scenario]
        variants: list[tuple[str, str | None]] = [(ENGLISH, None)]
        if components:
            variants = [(code, None) for code in codes if code != ENGLISH]
        if "tool_mix" in components:
            variants += [(ENGLISH, mix) for mix in mixes]
        cells += [CellId(scenario, name, *variant) for name in names for variant in variants]
    if not cells:
        raise InputError(
            f"Nothing to run: {', '.join(chosen or pack.scenarios)} needs a language other than "
            f"English. The scenario `english` runs in English."
        )
    return list(dict.fromkeys(cells))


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
            raise InputError(f"The pack has data for {name!r}, but no such domain is installed.")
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
        f"It has: {', '.join(pack.domain_folders) or 'none'}."
    )


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
