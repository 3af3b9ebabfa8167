"""Matches a workbook's rows with a pack's texts, and finds what each reviewer decided.

A row is known by its original. Where a workbook and the pack disagree, the pack stands: only a
reviewer's verdict, on an original that the pack has, can change it.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from seatau_harness.localization.translation.checks import faults
from seatau_harness.localization.translation.memory import Status
from seatau_harness.localization.translation.translation import Translation
from seatau_harness.localization.workbook import cells
from seatau_harness.localization.workbook.listing import Occurrence, places_by_source, plain
from seatau_harness.localization.workbook.reading import Book, ReviewedRow

_CONTEXT = 30
_UNKNOWN = "the pack has no such original text"


@dataclass(frozen=True)
class Decision:
    where: str
    reviewer: str
    status: Status
    text: str
    translation: Translation
    places: Sequence[Occurrence]
    note: str = ""
    is_informed: bool = True  # the reviewer saw the translation that the pack has now


@dataclass
class Reading:
    """What the workbooks say. Any problem stops the import; a disagreement does not."""

    rows: int = 0
    decisions: list[Decision] = field(default_factory=list)
    disagreements: dict[str, list[str]] = field(default_factory=dict)  # each with its rows
    problems: list[str] = field(default_factory=list)

    def disagree(self, where: str, how: str) -> None:
        self.disagreements.setdefault(how, []).append(where)


class Index:
    def __init__(self, translation: Translation) -> None:
        self.translation = translation
        self.places = places_by_source(translation)
        self.places_at = {p.segment.address: [p] for held in self.places.values() for p in held}
        documents = [
            *translation.corpus.documents,
            *(c.document for c in translation.copies.values()),
        ]
        self.originals = {s.address: s.text for d in documents for s in d.segments.values()}

    @cached_property
    def _by_text(self) -> dict[str, str]:
        return {plain(source): source for source in self.originals.values()}

    def source(self, line: ReviewedRow) -> str | None:
        """The pack's original for this row, even if it has moved."""
        text, there = plain(line.original), self.originals.get(line.address.strip())
        return there if there is not None and plain(there) == text else self._by_text.get(text)


def match(book: Book, reviewer: str, indexes: Sequence[Index], reading: Reading) -> None:
    reading.rows += len(book.lines)
    reading.problems += book.problems
    found = [(line, *_locate(line, indexes)) for line in book.lines]
    # The reference lists a text once for each place, and then a row speaks for its own place alone.
    addresses = Counter(key[:2] for key in {(i, source, ln.address) for ln, i, source in found})
    for line, index, source in found:
        where, address = book.where(line), line.address.strip()
        if index is None or source is None:
            there = index and index.originals.get(address)
            how = f"its original {_difference(line.original, there)}" if there else _UNKNOWN
            if line.is_reviewed:
                reading.problems.append(f"{where}: {how}.")
            else:
                reading.disagree(where, how)
            continue
        everywhere = places = index.places.get(source, [])
        if addresses[index, source] > 1:
            places = index.places_at.get(address, [])
            places = [place for place in places if place.segment.text == source]
        held = list(dict.fromkeys(place.entry.text for place in places or everywhere))
        if not held or (line.is_reviewed and not places):
            reading.disagree(where, "the pack has no translation there")
            continue
        seen = next((text for text in held if plain(text) == plain(line.shown)), None)
        final, shown = _tidy(line.final), _tidy(line.shown)
        if seen is None and shown and final not in held:
            reading.disagree(where, f"its translation {_difference(shown, held[0])}")
        if line.is_reviewed:
            status: Status = "edited" if final not in ("", shown) else "approved"
            text = final if status == "edited" else seen or shown
            decision = Decision(
                where,
                reviewer,
                status,
                text,
                index.translation,
                places,
                line.note.strip(),
                bool(seen),
            )
            problems = [f"{where}: {problem}." for problem in _problems(line, decision)]
            reading.problems += problems
            reading.decisions += [] if problems else [decision]


def _locate(line: ReviewedRow, indexes: Sequence[Index]) -> tuple[Index | None, str | None]:
    """The domain is in a column, or opens the sheet's name. Failing both, the text must tell."""
    named = [i for i in indexes if i.translation.corpus.name == line.domain.strip().lower()]
    named = named or [i for i in indexes if line.sheet.startswith(f"{i.translation.corpus.name}_")]
    found = [(i, source) for i in named or indexes if (source := i.source(line))]
    return found[0] if len(found) == 1 else (next(iter(named), None), None)


def _problems(line: ReviewedRow, decision: Decision) -> Iterator[str]:
    status, places = line.status.strip().lower(), decision.places
    if status not in ("", *cells.STATUSES):
        yield f"the status {line.status!r} is none of {', '.join(cells.STATUSES)}"
        return
    if status == "edited" and not line.final.strip():
        yield "the status is edited, but the final text is blank"
        return
    is_contested = any(place.entry.reviews for place in places)  # and so shown as a conflict
    if decision.status == "approved" and not decision.is_informed and not is_contested:
        yield "it approves a translation that the pack has not. Edits belong under Your correction"
        return
    # A reviewer need not mend all that is wrong with a text, but may break nothing more.
    passage = decision.translation.passage(places[0].segment.text, {})
    replaced = {place.entry.text for place in places} - {decision.text}
    before = [set(faults(passage, text)) for text in replaced]
    for fault in faults(passage, decision.text):
        if any(fault not in known for known in before):
            yield f"the text cannot be used: {fault}"


def _tidy(text: str) -> str:
    lines = unicodedata.normalize("NFC", text).strip().split("\n")
    return "\n".join(line.rstrip() for line in lines)


def _difference(theirs: str, ours: str) -> str:
    a, b = contrasted(theirs, ours)
    return f"has {a} where the pack has {b}"


def contrasted(*texts: str) -> list[str]:
    """Each text's words around the first place where they differ."""
    lines = [plain(text) for text in texts]
    same = (len(set(letters)) == 1 for letters in zip(*lines, strict=False))
    first = next((n for n, is_same in enumerate(same) if not is_same), min(map(len, lines)))
    start, end = max(0, first - _CONTEXT // 2), first + _CONTEXT
    before = "…" if start else ""
    return [f"“{before}{line[start:end]}{'…' if len(line) > end else ''}”" for line in lines]
