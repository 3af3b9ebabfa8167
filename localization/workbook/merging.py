"""Weighs reviewers' decisions against each other, and puts those that stand into the files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from seatau_harness.localization.translation.manifest import now
from seatau_harness.localization.translation.memory import EntryReview, MemoryEntry
from seatau_harness.localization.translation.slots import TERMS
from seatau_harness.localization.translation.translation import Translation
from seatau_harness.localization.workbook.listing import Occurrence, places_by_source
from seatau_harness.localization.workbook.matching import Decision, contrasted

EARLIER = "an earlier import"
Verdicts = dict[tuple[str, str], list[Decision]]  # by file and key; those of one place all agree


def settle(decisions: Iterable[Decision], preferred: Sequence[str]) -> tuple[Verdicts, list[str]]:
    """What stands in each place, and the conflicts that no preferred reviewer settles."""
    claims: Verdicts = {}
    for decision in decisions:
        for place in decision.places:
            claims.setdefault(_key(place), []).extend([decision, *_unseen(decision, place)])
    verdicts, conflicts = {}, []
    for key, rivals in claims.items():
        winner = next((name for name in preferred if any(d.reviewer == name for d in rivals)), None)
        texts = {d.text for d in rivals if winner in (None, d.reviewer)}
        if len(texts) == 1:
            verdicts[key] = [d for d in rivals if d.text in texts and d.where != EARLIER]
        else:
            conflicts.append(_conflict(rivals))
    return {key: agreed for key, agreed in verdicts.items() if agreed}, list(
        dict.fromkeys(conflicts)
    )


def _unseen(decision: Decision, place: Occurrence) -> Iterator[Decision]:
    """Reviews in the pack that were made after this reviewer's workbook was exported."""
    for review in () if decision.is_informed else place.entry.reviews:
        if review.reviewer != decision.reviewer:
            text, status = place.entry.text, review.status
            yield replace(
                decision, where=EARLIER, reviewer=review.reviewer, status=status, text=text
            )


def _conflict(rivals: Sequence[Decision]) -> str:
    rivals = list({(d.where, d.reviewer): d for d in rivals}.values())
    shown = zip(rivals, contrasted(*(d.text for d in rivals)), strict=True)
    lines = (f"\n  {d.reviewer} {d.status} {text} ({d.where})" for d, text in shown)
    segment = rivals[0].places[0].segment
    return f"{rivals[0].translation.corpus.name}, {segment.address}:{''.join(lines)}"


def ambiguities(translation: Translation, verdicts: Verdicts) -> Iterator[str]:
    """Edits that would give two labels, or two names, one translation."""
    meanings: dict[str, set[str]] = {}
    edits: dict[str, tuple[str, Decision]] = {}
    for source, places in places_by_source(translation).items():
        for place in (place for place in places if place.segment.kind in TERMS):
            agreed = verdicts.get(_key(place))
            text = agreed[0].text if agreed else place.entry.text
            meanings.setdefault(text, set()).add(source)
            if agreed and agreed[0].status == "edited":
                edits[agreed[0].where] = source, agreed[0]
    for where, (source, decision) in edits.items():
        if others := meanings[decision.text] - {source}:
            yield f"{where}: {decision.text!r} also stands for {min(others)!r}. Choose other words."


def apply(translation: Translation, verdicts: Verdicts) -> Iterator[tuple[str, bytes]]:
    """The files that change. The memory is told who reviewed what."""
    memory, time = translation.memory, now()
    for path, copy in list(translation.copies.items()):
        entries, texts = dict(copy.entries), {}
        for key, held in copy.entries.items():
            if agreed := verdicts.get((path, key)):
                entries[key] = memory.add(_entry(held, agreed[0]))
                texts[key] = agreed[0].text
                reviews = {review.reviewer: review for review in entries[key].reviews}
                for d in agreed:
                    if d.status == "edited" or d.reviewer not in reviews:
                        reviews[d.reviewer] = EntryReview(
                            reviewer=d.reviewer, status=d.status, at=time, note=d.note
                        )
                entries[key].reviews = list(reviews.values())
        data = copy.document.write(texts, copy.data) if texts else copy.data
        translation.record(replace(copy, data=data, entries=entries))
        if data != copy.data:
            yield path, data
    for copy in translation.copies.values():
        held_now = (memory.entries.get(entry.id, entry) for _, entry in copy.pairs())
        translation.manifest.reviewed(copy.document, held_now)
    if translation.manifest.is_changed:
        yield translation.manifest.path, translation.manifest.to_bytes()


def _entry(held: MemoryEntry, decision: Decision) -> MemoryEntry:
    """An approved translation is still the model's."""
    same = (place.entry for place in decision.places if place.entry.text == decision.text)
    return next(same, MemoryEntry(source=held.source, text=decision.text, origin="person"))


def _key(place: Occurrence) -> tuple[str, str]:
    return place.copy.document.path, place.segment.key
