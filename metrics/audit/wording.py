"""Faults in single texts: left in English, short of an identifier, or damaged on the way."""

import re
import unicodedata
from collections.abc import Iterator

from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.lost_values import lost_identifiers
from seatau_harness.metrics.audit.texts import Text, TranslatedTexts, is_name

# Fewer words than these may well be a name, or a term that the language has borrowed.
_WORDS_IN_A_TEXT = 4
_WORDS_IN_A_SENTENCE = 7
_WORD = re.compile(r"(?<!\S)[a-z]+(?=[\s.,;:!?]|$)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
# What the later bytes of a UTF-8 character look like when read as Windows-1252 or Latin-1.
_TAIL = "[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]"
_DAMAGE = {
    "UTF-8 that was read in another encoding": re.compile(
        f"[Â-ÄÆ][\x80-\xbf]|[à-é]{_TAIL}{{2}}(?<![”’…»]{{2}})"
    ),
    "a replacement character": re.compile("\ufffd"),
    "half of a surrogate pair": re.compile("[\ud800-\udfff]"),
    "a control character": re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufeff]"),
    "an escape sequence in place of a character": re.compile(r"\\u[0-9a-fA-F]{4}"),
    "a translator's placeholder": re.compile(r"__PH_\d+__"),
    "question marks in place of characters": re.compile(r"\?{4}"),
}


def left_in_english(translation: TranslatedTexts) -> Iterator[Finding]:
    for text in (*translation.tasks, *translation.documents):
        if text.english == text.translated and _words(text.english) >= _WORDS_IN_A_TEXT:
            left = [text.english]
        else:
            sentences = map(str.strip, _SENTENCE_END.split(text.english))
            left = [
                s for s in sentences if _words(s) >= _WORDS_IN_A_SENTENCE and s in text.translated
            ]
        if left:
            more = f", and {len(left) - 1} more sentences" if len(left) > 1 else ""
            yield text.finding("untranslated", "warning", f"In English: {excerpt(left[0])}{more}.")
    yield from _names_in_english(translation.records)


def _names_in_english(records: list[Text]) -> Iterator[Finding]:
    """Some names are the same in any language. Most of them are not."""
    names: dict[str, Text] = {}
    for text in records:
        if is_name(text.address):
            names.setdefault(text.english, text)
    left = [text for text in names.values() if text.english == text.translated]
    if 2 * len(left) > len(names):
        example = excerpt(left[0].english)
        message = f"{len(left)} of {len(names)} names are in English, such as {example}."
        yield left[0].finding("untranslated", "warning", message)


def lost_from_documents(translation: TranslatedTexts) -> Iterator[Finding]:
    for text in (*translation.documents, *translation.records):
        if lost := lost_identifiers(text.english, text.translated, translation.words.forward):
            message = f"The translation has lost {', '.join(map(excerpt, lost[:5]))}."
            yield text.finding("lost_identifier", "warning", message)


def damaged_text(translation: TranslatedTexts) -> Iterator[Finding]:
    distinct = {text.translated: text for text in reversed(translation.texts)}
    for translated, text in reversed(distinct.items()):
        for damage, pattern in _DAMAGE.items():
            if (found := pattern.search(translated)) and not pattern.search(text.english):
                around = ascii(found[0]) if not found[0].isprintable() else excerpt(found[0])
                yield text.finding("bad_encoding", "error", f"The text holds {damage}: {around}.")
                break
        else:
            if not unicodedata.is_normalized("NFC", translated):
                message = f"Not in normal form NFC, as models write it: {excerpt(translated)}."
                yield text.finding("bad_encoding", "warning", message)


def _words(text: str) -> int:
    return len(_WORD.findall(text))
