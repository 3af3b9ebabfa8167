"""Which assertion each of a judge's verdicts is about, going by the judge's restatement of it."""

import re
import unicodedata
from collections.abc import Sequence

from seatau_harness.common.answers import is_placeholder
from seatau_harness.common.asking import UnusableReply

CLEAR_LEAD = 0.2  # in likeness, over every other assertion
NEAR_COPY = 0.9
_ENGLISH = re.compile(r"\b(?:the|should|is|does|that)\b")
_STEM = re.compile(r"\b[a-z]{3,4}|\d+")
# Stems that any assertion, or any way to number one, may have.
_COMMON = frozenset(
    _STEM.findall(
        "agent user customer should the that this with and for was not expected outcome "
        "assertion statement"
    )
)


def pair_up(restated: Sequence[str], assertions: Sequence[str], instructions: str) -> list[int]:
    """Return, for each assertion, the place of its restatement. Raises `UnusableReply`.

    Those that point to no assertion in particular, such as translations, are taken in order.
    """
    labels, wanted = [_plain(one) for one in restated], [_plain(one) for one in assertions]
    if labels == wanted:
        return list(range(len(labels)))
    places: dict[int, int] = {}
    for place, (label, text) in enumerate(zip(labels, restated, strict=True)):
        if label not in wanted and (is_placeholder(text, instructions) or _strays(label, wanted)):
            raise UnusableReply(f"The judge's verdict is about no assertion: {text[:100]!r}")
        meant = _meant(label, wanted)
        free = [index for index, one in enumerate(wanted) if one == meant and index not in places]
        if free:
            places[free[0]] = place
        elif meant is not None or label in labels[:place]:
            raise UnusableReply(f"The judge gave two verdicts on one assertion: {text[:100]!r}")
    others = (place for place in range(len(labels)) if place not in places.values())
    return [places[index] if index in places else next(others) for index in range(len(wanted))]


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip(" .")


def _strays(label: str, assertions: Sequence[str]) -> bool:
    """Tell whether a label shares no word with any assertion. Only English can be told so."""
    if not (label.isascii() and all(map(_ENGLISH.search, assertions))):
        return not label
    stems = set(_STEM.findall(label)) - _COMMON
    is_number = len(stems) == 1 and min(stems).isdigit()
    return not (is_number or stems & set(_STEM.findall(" ".join(assertions))))


def _meant(label: str, assertions: Sequence[str]) -> str | None:
    ranked = sorted(((_likeness(label, one), one) for one in set(assertions)), reverse=True)
    (best, assertion), second = ranked[0], ranked[1][0] if ranked[1:] else 0.0
    is_clear = best - second >= CLEAR_LEAD or (best >= NEAR_COPY and best > second)
    return label if label in assertions else assertion if is_clear else None


def _likeness(first: str, second: str) -> float:
    """Dice's coefficient of their runs of three characters, which needs no spaces between words."""
    ours, theirs = ({text[at : at + 3] for at in range(len(text))} for text in (first, second))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)
