"""What reviews found, as lines for a terminal. The brief form suits the end of a sweep."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from seatau_harness.metrics.review.errors import SEVERITIES
from seatau_harness.metrics.review.manner import ASPECTS, RATINGS
from seatau_harness.metrics.review.tally import CLEAN, UNRATED, ReviewTally

MOST_RETAGGED = 30
LONGEST_TAG = 60
_SOURCES = (*SEVERITIES, "unknown")


def count_lines(tally: ReviewTally, *, brief: bool = False) -> Iterator[str]:
    if brief:
        found = {source: sum(_of(source, tally.errors).values()) for source in _SOURCES}
        yield from _section("Errors found", {"": found})
    else:
        yield from _section("Errors, by severity", _by_source(tally.errors))
        yield from _section("Episodes, by their worst error", _by_source(tally.worst))
        yield from _tag_table(tally)
        yield from _section("First critical error, by", {"": tally.first_critical})
        yield from _section("Authentication", {"": tally.authentication})
    yield from _section("Failures, by owner", {"": tally.owners})
    if not brief:
        yield from _section(
            "The agent's faults, by type", {k: {"": n} for k, n in tally.fault_types.most_common()}
        )
    yield from _ratings(tally)
    yield from _retagged(tally)


def _ratings(tally: ReviewTally) -> Iterator[str]:
    everyone = sorted({rated for rated, _, _ in tally.ratings}, key=str)
    users = {user for _, user in everyone}
    for rated in everyone:
        label, user = rated
        counts = {
            aspect: {f"rated {n}:": tally.ratings[rated, aspect, int(n)] for n in RATINGS}
            for aspect in ASPECTS
        }
        title = f"Episodes of {user.beside(label, users)}, by rating from 1 to 5"
        yield from _section(title, counts)


def _of(source: str, counts: Mapping[tuple[str, str], int]) -> dict[str, int]:
    severities = (*SEVERITIES.get(source, ()), UNRATED, CLEAN)
    return {severity: counts.get((source, severity), 0) for severity in severities}


def _by_source(counts: Mapping[tuple[str, str], int]) -> dict[str, Mapping[str, int]]:
    return {source: _of(source, counts) for source in _SOURCES}


def _section(title: str, rows: Mapping[str, Mapping[str, int]]) -> Iterator[str]:
    """Counts of nothing are left out. A lone row with no name goes on the title's line."""
    texts = {
        name: ", ".join(f"{label} {count:,}".strip() for label, count in counts.items() if count)
        for name, counts in rows.items()
        if any(counts.values())
    }
    if "" in texts:
        yield f"{title}: {texts['']}"
    elif texts:
        width = max(map(len, texts))
        yield f"{title}:"
        yield from (f"  {name:<{width}}  {text}" for name, text in texts.items())


def _tag_table(tally: ReviewTally) -> Iterable[str]:
    totals: Counter[tuple[str, str]] = Counter()
    for (source, tag, _), count in tally.tags.items():
        totals[source, tag] += count
    if totals:
        yield f"{'Errors, by tag:':<37}{'all':>8}{'critical':>10}"
    for source, tag in sorted(totals, key=lambda key: (_SOURCES.index(key[0]), -totals[key], key)):
        critical = tally.tags[source, tag, True]
        yield f"  {source:<9}{tag:<26}{totals[source, tag]:>8,}{critical:>10,}"


def _retagged(tally: ReviewTally) -> Iterator[str]:
    if tally.retagged:
        yield "Tags brought into the vocabulary (the reviewer's own are kept as raw_tags):"
    for (source, raw, tag), count in tally.retagged.most_common(MOST_RETAGGED):
        yield f"  {count:,} × {source}: {raw[:LONGEST_TAG]!r} → {tag or 'dropped'}"
    if len(tally.retagged) > MOST_RETAGGED:
        yield f"  and {len(tally.retagged) - MOST_RETAGGED:,} more, all in the reviews table"
