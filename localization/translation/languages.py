"""Adds a language to `languages.json`, or changes its entry."""

from collections.abc import Sequence
from typing import Any

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json, json_bytes
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack, starter_pack
from seatau_harness.localization.packs.shapes import Language, validate

NO_GREETING = " "  # an entry must have one, and a blank text counts as still to be translated
_INSTRUCTIONS = ("user_language_instruction", "agent_language_instruction")


def with_language(packs: Sequence[Pack], name: str, given: Json) -> tuple[Language, bytes]:
    """The language, and the first pack's list with its entry, which any of the packs may supply."""
    lists = [_entries(pack) for pack in (*packs, starter_pack())]
    spellings = {
        str(spelling).lower(): (code, entry)
        for entries in reversed(lists)
        for code, entry in entries.items()
        for spelling in (entry.get("display_name", code), code)
    }
    code, entry = spellings.get(name.strip().lower(), (name.strip(), {}))
    if "display_name" not in entry | given:
        raise InputError(
            f"{unknown('language', name, lists[0])} To add a language, give its code and its "
            f"name, as in --language ms --display-name Malay."
        )
    entry = {"code": code} | entry | given
    entry.setdefault("instruction_label", entry["display_name"])
    entry["greeting"] = entry.get("greeting") or NO_GREETING
    language = validate(Language, entry | {"code": code}, f"The entry of {code!r}")

    pack, entries = packs[0], lists[0]
    if {"code": code} | entries.get(code, {}) == entry:
        return language, pack.read(layout.LANGUAGES)
    if layout.LANGUAGES in pack.borrowed:
        sources = map(pack.source_language, pack.domain_folders)
        entries = {key: entries[key] for key in (layout.ENGLISH, *sources, *pack.second_languages)}
    return language, json_bytes(entries | {code: entry})


def with_instructions(pack: Pack) -> dict[str, bytes]:
    """Return the prompts with ours for naming a language, if they lack them as upstream's do."""
    prompts = validate(dict[str, Any], pack.parse(layout.PROMPTS), layout.PROMPTS)
    ours = {
        key: {"text": starter_pack().prompt(key)} for key in _INSTRUCTIONS if key not in prompts
    }
    return {layout.PROMPTS: json_bytes(prompts | ours)} if ours else {}


def _entries(pack: Pack) -> dict[str, Json]:
    return validate(dict[str, dict[str, Any]], pack.parse(layout.LANGUAGES), layout.LANGUAGES)
