"""Plain measures of how a user writes, which show whether it kept to its persona."""

from collections.abc import Mapping
from typing import NamedTuple

from seatau_harness.metrics.turn_kinds import ENGLISH, words_of
from seatau_harness.metrics.vocabularies import SCRIPTS

SHORT_TURN = 8  # words


class TurnStyle(NamedTuple):
    """Counts for one turn, without its ids and numbers. None where the language has no such."""

    words: float
    short: bool
    english: float | None
    marked: int | None  # words with a Vietnamese tone or vowel mark


def style_of(text: str, language: str) -> TurnStyle:
    words, english = words_of(text), None
    count = words.count
    if language in SCRIPTS:
        count, english = words.of(language) + len(words.latin), words.foreign_to(language)
    elif language != ENGLISH:
        english = words.of(ENGLISH)
    marked = len(words.latin) - sum(map(str.isascii, words.latin)) if language == "vi" else None
    return TurnStyle(count, count <= SHORT_TURN, english, marked)


class PersonaSign(NamedTuple):
    """The range that a share lies in if the user kept to its persona."""

    measure: str
    least: float
    most: float
    meaning: str


SIGNS = {
    "mixing": PersonaSign("english", 0.1, 0.9, "10% to 90% of its words are English"),
    "terse": PersonaSign("short", 0.5, 1, f"half its turns have at most {SHORT_TURN} words"),
    "casual": PersonaSign("marked", 0, 0.2, "at most 20% of its Vietnamese words have marks"),
}


def has_kept_to(persona: str, shares: Mapping[str, float | None]) -> bool | None:
    """Return whether the shares are those of the persona. None if no measure would tell."""
    sign = SIGNS.get(persona)
    if sign is None or (share := shares[sign.measure]) is None:
        return None
    return sign.least <= share <= sign.most
