"""Faults in single texts: untranslated, changed, short of an identifier, or damaged on the way."""

import re
import unicodedata
from collections.abc import Iterator

from seatau_harness.common.grouping import grouped
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.translation import fidelity, outline
from seatau_harness.metrics.audit.finding import Finding, excerpt
from seatau_harness.metrics.audit.lost_values import lost_identifiers
from seatau_harness.metrics.audit.texts import Text, TranslatedTexts, is_name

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
    source = translation.pack.languages[translation.source].display_name
    for text in (*translation.tasks, *translation.documents):
        if translation.language == ENGLISH and text.english.isascii():
            continue  # a domain in another language may have English docstrings
        is_same = text.english == text.translated and fidelity.is_prose(text.english)
        left = [text.english] if is_same else fidelity.sentences_left(text.english, text.translated)
        if left:
            more = f", and {len(left) - 1} more sentences" if len(left) > 1 else ""
            yield text.finding("untranslated", "warning", f"In {source}: {excerpt(left[0])}{more}.")
    yield from _names_left(translation.records, source)
    for field, texts in grouped(translation.left, _field).items():
        message = f"The database's `{field}` stays in {source}, as in {excerpt(texts[0].english)}."
        yield texts[0].finding("untranslated", "warning", message)


def _field(text: Text) -> str:
    return text.address.rstrip("/0123456789").rpartition("/")[2]


def changed_meaning(translation: TranslatedTexts) -> Iterator[Finding]:
    """A policy is compared section by section, as it is translated and reviewed."""
    for text in (*translation.tasks, *translation.documents, *translation.records):
        ours, theirs = outline.sections(text.english), outline.sections(text.translated)
        if len(ours) != len(theirs):
            ours, theirs = [text.english], [text.translated]
        for original, translated in zip(ours, theirs, strict=True):
            pair = " ".join(original.split()), " ".join(translated.split())
            if problem := fidelity.wrong_numbers(*pair) or fidelity.wrong_length(*pair):
                message = f"In the translation of {excerpt(original)}, {problem}."
                yield text._replace(english=original).finding("changed_meaning", "warning", message)


def _names_left(records: list[Text], source: str) -> Iterator[Finding]:
    """Some names are the same in any language. Most of them are not."""
    names: dict[str, Text] = {}
    for text in records:
        if is_name(text.address):
            names.setdefault(text.english, text)
    left = [text for text in names.values() if text.english == text.translated]
    if 2 * len(left) > len(names):
        example = excerpt(left[0].english)
        message = f"{len(left)} of {len(names)} names are in {source}, such as {example}."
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
