"""What a translation must pass before it is accepted. Each check returns what is wrong, in words.

`faults` would break a task or a file, or change what it says, and bind people too. `slips` bind
only a model.
"""

import re
from collections.abc import Iterator

from docstring_parser import ParseError

from seatau_harness.localization.cells.schemas import parse_doc
from seatau_harness.localization.translation import fidelity, outline
from seatau_harness.localization.translation.passage import PLACEHOLDER, Passage
from seatau_harness.localization.translation.slots import TERMS

_DAMAGE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffd-\uffff]|\\\\u[0-9a-f]{4}"
)
_BROKEN_PLACEHOLDER = re.compile(r"_PH_|PH_\d", re.IGNORECASE)
_SLOT = re.compile(r"\{\w+\}")


def faults(passage: Passage, text: str) -> Iterator[str]:
    source = passage.source
    if not text.strip():
        yield "it is empty"
    if (found := _DAMAGE.search(text)) and found[0] not in source:
        yield f"it holds the damaged character {found[0]!a}"
    if _BROKEN_PLACEHOLDER.search(text) and not _BROKEN_PLACEHOLDER.search(source):
        yield "it holds a placeholder that is not the original text's"
    for value in dict.fromkeys(span.value for span in passage.spans if span.is_needed):
        if not _holds(text, value):
            yield f"it lacks {value!r}, which must stay as it is"
    if passage.kind in TERMS and "\n" in text and "\n" not in source:
        yield "it should be one line"
    if passage.kind == "message" and set(_SLOT.findall(text)) - set(_SLOT.findall(source)):
        yield "it has a {slot} that the original has not"
    if passage.kind == "policy" and _outline(text) != _outline(source):
        yield "its Markdown headings or code fences are not those of the original"
    if passage.kind == "tool" and not passage.is_piece and _described(text) != _described(source):
        yield "it has not the same parameters under `Args:`, each indented as `name: text`"
    fixed = fidelity.length(source) - fidelity.length(PLACEHOLDER.sub("", passage.masked))
    yield from filter(
        None, [fidelity.wrong_numbers(source, text), fidelity.wrong_length(source, text, fixed)]
    )


def slips(passage: Passage, text: str) -> Iterator[str]:
    source = passage.source
    yield from faults(passage, text)
    for value in dict.fromkeys(span.value for span in passage.spans if not span.is_needed):
        if not _holds(text.casefold(), value.casefold()):
            yield f"it lacks {value!r}"
    if passage.kind == "policy" and outline.count_items(text) != outline.count_items(source):
        yield "it has not as many list items as the original"
    is_repeated = text in (source, passage.untranslated) and not passage.may_stay
    if is_repeated and fidelity.is_prose(passage.masked):
        yield "it is not translated"


def dropped(passage: Passage, reply: str) -> Iterator[str]:
    """Placeholders that a reply lacks. It may have written their values out instead."""
    lacking = {name: span for name, span in passage.masks.items() if name not in reply}
    written, original = PLACEHOLDER.sub(" ", reply).casefold(), passage.masked.casefold()
    for name, span in lacking.items():
        owed = sum(other.value == span.value for other in lacking.values())
        in_prose = original.count(passage.source[span.start : span.end].casefold())
        if written.count(span.value.casefold()) < owed + in_prose:
            yield f"it lacks {name}"


def doubts(passage: Passage, text: str) -> Iterator[str]:
    """Worth a second try, though it may be meant. If it stays, the audit reports it."""
    for sentence in () if passage.may_stay else fidelity.sentences_left(passage.source, text):
        yield f"the sentence {sentence!r} is not translated"


def _holds(text: str, value: str) -> bool:
    """A number or an id that has gained a digit is not held. Affixes may stand beside a word."""
    before = r"(?<![0-9])" if value[:1].isdigit() else ""
    after = r"(?![0-9])" if value[-1:].isdigit() else ""
    return value in text and bool(re.search(before + re.escape(value) + after, text))


def _outline(markdown: str) -> tuple[list[int], bool, int]:
    return outline.heading_levels(markdown), markdown.startswith("#"), markdown.count("```")


def _described(docstring: str) -> list[str] | None:
    try:
        return list(parse_doc("", docstring).parameters)
    except (ParseError, IndexError, ValueError):
        return None
