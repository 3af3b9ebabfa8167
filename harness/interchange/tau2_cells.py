"""Which cell and contestant a tau2 run is of. Older files say it only in their folders' names."""

import re
from collections.abc import Set
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.interchange.tau2_shapes import Info, ScenarioInfo
from seatau_harness.localization.packs.components import MIX_SCENARIO, expand_components
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.pack import Pack, starter_pack

MIX_FOLDERS = {
    "2lang_uniform_en-th": "mixed_bi",
    "3lang_uniform_en-th-vi": "mixed_tri",
    "4lang_uniform_en-th-vi-id": "mixed_fourth",
    "5lang_uniform_en-th-vi-id-zh": "mixed_multi",
}
# The paper's three models were reached by twelve routes, which its summary merges.
_PAPER_MODELS = {
    "gpt-5-mini": "gpt-5-mini",
    "kimi-k2.5": "kimi-k2.5",
    "qwen3-235b": "qwen-3-235b-it",
    "qwen-3-235b": "qwen-3-235b-it",
}
_UPSTREAM_2_LANGUAGES = {"es": "Spanish", "pt": "Portuguese", "hi": "Hindi", "ko": "Korean"}
_NAMES_LANGUAGE = re.compile("(?:^|_)(?:lang|language|locale)(?:_|$)", re.IGNORECASE)
_OURS = ("seatau_harness", "seatau_info")


@cache
def standard() -> Pack:
    """The benchmark's four scenarios and six languages, as the built-in pack has them."""
    return starter_pack()


def language_name(code: str) -> str:
    known = standard().languages.get(code)
    return known.display_name if known else _UPSTREAM_2_LANGUAGES.get(code, code)


def label_of(model: str, strategy: str) -> str:
    last = model.rpartition("/")[2].lower()
    label = next((name for part, name in _PAPER_MODELS.items() if part in last), model)
    return label if strategy == "llm_agent" else f"{label}+{strategy}"


def nearest_scenario(components: Set[str], language: str) -> str:
    """The scenario that any set of components is filed under."""
    if "tool_mix" in components:
        return "l2_tools"
    if language == ENGLISH or not components:
        return "english"
    if components & {"policy", "db", "tasks"}:
        return "l2_domain"
    return "l2_tools" if components == {"tools"} else "l2_interaction"


def recognise(info: Info, place: PurePosixPath) -> tuple[CellId, frozenset[str]] | None:
    """The cell and its components, or None if nothing says which second language it is in."""
    if ours := info.seatau_harness:
        return CellId(*ours.cell), frozenset(ours.components)
    if info.is_upstream_2:  # its dialogue is in the second language, but not its policy or tools
        spoken = _code(info.language) or ENGLISH
        scenario = "english" if spoken == ENGLISH else "l2_interaction"
        cell = CellId(scenario, info.environment_info.domain_name, spoken)
        return cell, standard().scenarios[scenario]
    if (config := info.language_config) and not info.lang_id:
        return _of_fork(info, config.language_tag or config.language_name or info.data_lang)
    if info.data_lang and not info.lang_id:
        return _of_fork(info, info.data_lang)
    recorded = None
    with suppress(InputError):  # early runs had other names for their components
        recorded = None if info.lang_components is None else expand_components(info.lang_components)
    stated = info.seatau_info or ScenarioInfo()
    language = _code(info.lang_id or stated.run_language)
    scenario = _scenario(stated, recorded, language, place)
    domain, folder = info.environment_info.domain_name, place.parent.name.lower()
    needs_mix = scenario == MIX_SCENARIO or "tool_mix" in (recorded or ())
    scenario = "l2_tools" if scenario == MIX_SCENARIO else scenario
    components = standard().scenarios[scenario]
    if scenario == "english":
        language = ENGLISH
    elif scenario == "l2_tools":
        mixes = (mix for mix, mark in MIX_FOLDERS.items() if mark in folder)
        if mix := next(mixes, stated.tool_mix_config):
            return CellId(scenario, domain, ENGLISH, mix), components | (recorded or set())
        named = (code for code in standard().languages if f"_{code}_tools" in folder)
        language, components = next(named, language), frozenset({"tools"})
        if needs_mix:
            return None
    else:
        words = re.split(r"[_\s]", folder)
        named = (c for c, one in standard().languages.items() if one.display_name.lower() in words)
        language = language or next((code for code in named if code != ENGLISH), None)
    if not language or (language == ENGLISH and scenario != "english"):
        return None
    return CellId(scenario, domain, language), recorded or components


def unread_language(info: Json) -> str | None:
    """Return a setting of a result file that names a second language in a way we do not know."""
    parts = {"": info} | {f"{key}.": part for key, part in info.items() if key not in _OURS}
    for place, part in parts.items():
        for key, value in part.items() if isinstance(part, dict) else ():
            is_naming = _NAMES_LANGUAGE.search(key) and isinstance(value, str) and value.strip()
            if is_naming and _tag(value) != ENGLISH and "english" not in value.lower():
                return f"{place}{key}"
    return None


def _of_fork(info: Info, spoken: str | None) -> tuple[CellId, frozenset[str]] | None:
    """Its dialogue is in one language. Its data is in that one too, or in English."""
    language, data = spoken and _tag(spoken), _tag(info.data_lang or ENGLISH)
    if not language or data not in (ENGLISH, language):
        return None
    scenario = "l2_interaction" if data == ENGLISH else "l2_domain"
    scenario = "english" if language == ENGLISH else scenario
    cell = CellId(scenario, info.environment_info.domain_name, language)
    return cell, standard().scenarios[scenario]


def _tag(language: str) -> str:
    """The code in a tag such as `ko-KR`, or that of a name."""
    name = re.split("[-_]", language.strip().lower())[0]
    codes = {known.lower(): code for code, known in _UPSTREAM_2_LANGUAGES.items()} | {
        "eng": ENGLISH
    }
    return codes.get(name) or _code(name) or name


def _scenario(
    stated: ScenarioInfo, recorded: Set[str] | None, language: str | None, place: PurePosixPath
) -> str:
    scenarios = [*standard().scenarios, MIX_SCENARIO]
    folders = [name.lower() for name in reversed(place.parent.parts)]
    for name, parent in pairwise(folders):
        if parent == "simulations" and name in scenarios:
            return name
    if stated.experiment_name and stated.experiment_name in scenarios:
        return stated.experiment_name
    if recorded is not None:
        return nearest_scenario(recorded, language or ENGLISH)
    is_english = language in (None, ENGLISH)
    named = (name for name in folders if name in scenarios and (is_english or name != "english"))
    return next(named, "english" if is_english else "l2_domain")  # a language alone means `all`


def _code(language: str | None) -> str | None:
    with suppress(InputError):
        return language and standard().language(language).code
    return language
