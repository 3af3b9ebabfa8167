"""The texts that no model's reply passed for, in a file where a person may translate them."""

import unicodedata
from collections.abc import Iterable

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import json_bytes
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.translation.checks import faults
from seatau_harness.localization.translation.corpus import NOTES
from seatau_harness.localization.translation.memory import MemoryEntry
from seatau_harness.localization.translation.translation import Translation


def todo_file(code: str, corpus: str) -> str:
    return f"{NOTES}/{code}/{corpus}.todo.json"


def todo_list(sources: Iterable[str]) -> bytes:
    return json_bytes(dict.fromkeys(sorted(sources), ""))


def take_answers(pack: Pack, code: str, translation: Translation) -> None:
    """Put what has been filled in into the memory."""
    name = todo_file(code, translation.corpus.name)
    for source, answer in pack.load(name, dict[str, str]).items() if pack.exists(name) else ():
        if text := unicodedata.normalize("NFC", answer).strip():
            if fault := next(faults(translation.passage(source, {}), text), None):
                raise InputError(f"{name}: the translation of {source[:40]!r} is refused: {fault}.")
            translation.memory.add(MemoryEntry(source=source, text=text, origin="person"))
