"""Tool mixes: which language each of the agent's tools is described in.

The assignment depends on the mix's own seed alone, never on the task, the trial or the run's seed.
"""

import math
import random
from collections.abc import Iterable, Mapping, Sequence

from seatau_harness.common.errors import unknown
from seatau_harness.domains.domain import Domain
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.shapes import Mix

ONE_LANGUAGE = "1lang_"  # `1lang_th` needs no file: every tool is described in Thai


def mix_name(pack: Pack, name: str) -> str:
    """The name as the pack spells it."""
    known = [*pack.mixes, *(ONE_LANGUAGE + code for code in pack.second_languages)]
    wanted = name.strip().lower().removesuffix(".json")
    for candidate in known:
        if candidate.lower() == wanted:
            return candidate
    raise unknown("tool mix", name, known)


def tool_languages(pack: Pack, domain: Domain, name: str) -> dict[str, str]:
    """Tool name -> language code."""
    name = mix_name(pack, name)
    if name not in pack.mixes:
        return dict.fromkeys(domain.agent_tools, name.removeprefix(ONE_LANGUAGE))
    mix = pack.load(f"{layout.MIXES}/{name}.json", Mix)
    groups_file = layout.domain_file(domain.folder, layout.TOOL_GROUPS)
    grouped = mix.partitioning.group_mode and pack.exists(groups_file)
    groups = pack.load(groups_file, dict[str, list[str]]) if grouped else {}
    assigned = assign(mix, domain.agent_tools, groups)
    return {tool: pack.language(code).code for tool, code in assigned.items()}


def assign(mix: Mix, tools: Iterable[str], groups: Mapping[str, Sequence[str]]) -> dict[str, str]:
    names = sorted(tools)
    units = {group: [n for n in members if n in names] for group, members in groups.items()}
    singles = [[name] for name in names if not any(name in unit for unit in units.values())]
    generator = random.Random(mix.partitioning.seed)
    if mix.partitioning.partition_strategy == "nested_progressive":
        ordered = [units[group] for group in sorted(units) if units[group]] + singles
        generator.shuffle(ordered)
        drawn = list(zip(ordered, _progression(mix, len(ordered)), strict=True))
    else:
        drawn = []
        for batch in list(units.values()), singles:
            generator.shuffle(batch)
            codes, weights = mix.languages.codes, mix.languages.weights
            drawn += [(unit, generator.choices(codes, weights)[0]) for unit in batch]
    return {name: code for unit, code in drawn for name in unit}


def _progression(mix: Mix, count: int) -> list[str]:
    """A language for each of `count` units: each added one in turn, then English for the rest."""
    english, *added = mix.languages.codes
    codes: list[str] = []
    for position, code in enumerate(added, 2):
        if each := mix.partitioning.tools_per_added_language:
            total = min(count, len(codes) + each)
        elif position <= len(added):
            total = count - count // position
        else:
            total = count - math.floor(count * mix.languages.weights[0])
        codes += [code] * (total - len(codes))
    return codes + [english] * (count - len(codes))
