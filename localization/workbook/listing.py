"""The rows of a workbook: each distinct text of a domain once, and those with findings first."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.localization.translation.checks import faults
from seatau_harness.localization.translation.documents import Segment
from seatau_harness.localization.translation.memory import MemoryEntry
from seatau_harness.localization.translation.translation import Copy, Translation

MOST_VARIANTS_SHOWN, VARIANT_LENGTH = 3, 80
_EXCERPT = re.compile("“([^”…]+)")


class Occurrence(NamedTuple):
    copy: Copy
    segment: Segment
    entry: MemoryEntry


class Flag(NamedTuple):
    """What the audit says, and whatever it knows of where."""

    message: str
    rank: int  # the lower, the graver
    file: str = ""
    key: str = ""
    source: str = ""
    task_ids: Collection[str] = ()


@dataclass
class SheetRow:
    domain: str
    address: str
    original: str
    shown: str
    remarks: list[str]
    flags: list[str] = field(default_factory=list)
    rank: int = 0  # of its gravest finding


def plain(text: str) -> str:
    """For comparing texts that a spreadsheet or a person may have respaced."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def places_by_source(translation: Translation) -> dict[str, list[Occurrence]]:
    places = (
        Occurrence(copy, *pair) for copy in translation.copies.values() for pair in copy.pairs()
    )
    return grouped(places, lambda place: place.segment.text)


def list_rows(
    translation: Translation, task_ids: Collection[str], flags: Sequence[Flag]
) -> tuple[list[SheetRow], list[Flag]]:
    """The rows for these tasks, and the flags that belong to no one row."""
    rows: dict[str, SheetRow] = {}
    by_source = places_by_source(translation)
    for source, places in by_source.items():
        chosen = (p for p in places if p.segment.task_id is None or p.segment.task_id in task_ids)
        if first := next(chosen, None):
            rows[source] = _row(translation, first, places)

    listed = {source: by_source[source] for source in rows}
    by_text = grouped(rows, plain)
    left = []
    for flag in flags:
        sources = by_text.get(plain(flag.source)) or list(_flagged(flag, listed))
        for row in map(rows.__getitem__, (*sources, *_in_tasks(flag, listed))):
            row.rank = min(row.rank, flag.rank) if row.flags else flag.rank
            if flag.message not in row.flags:
                row.flags.append(flag.message)
        if not sources:
            left.append(flag)
    return list(rows.values()), left


def _flagged(flag: Flag, listed: dict[str, list[Occurrence]]) -> Iterator[str]:
    """By its place, or, if it is about a whole policy, by the words that it quotes."""
    quoted = _EXCERPT.findall(flag.message) if flag.file.endswith(".md") else []
    for source, places in listed.items():
        here = [place for place in places if place.copy.document.path == flag.file]
        if any(place.segment.key == flag.key for place in here) or any(
            words in plain(source) for words in quoted if here
        ):
            yield source


def _in_tasks(flag: Flag, listed: dict[str, list[Occurrence]]) -> Iterator[str]:
    """The texts of its tasks that use the term that it is about."""
    for source, places in listed.items() if flag.source and flag.task_ids else ():
        is_used = flag.source.lower() in source.lower()
        if is_used and any(place.segment.task_id in flag.task_ids for place in places):
            yield source


def _row(translation: Translation, first: Occurrence, places: Iterable[Occurrence]) -> SheetRow:
    segment = first.segment
    entries = [place.entry for place in places]
    variants = [text for text, _ in Counter(entry.text for entry in entries).most_common()]
    remarks = []
    if len(variants) > 1:
        passage = translation.passage(segment.text, {})
        variants.sort(key=lambda text: len(list(faults(passage, text))))
        others = "; ".join(map(_clipped, variants[1 : MOST_VARIANTS_SHOWN + 1]))
        remarks.append(f"Approving or editing this row replaces {len(variants) - 1} more: {others}")
    reviews = next(entry for entry in entries if entry.text == variants[0]).reviews
    remarks += [f"Already {review.status} by {review.reviewer}." for review in reviews]

    return SheetRow(translation.corpus.name, segment.address, segment.text, variants[0], remarks)


def _clipped(text: str) -> str:
    line = plain(text)
    return f"“{line if len(line) <= VARIANT_LENGTH else line[:VARIANT_LENGTH] + '…'}”"
