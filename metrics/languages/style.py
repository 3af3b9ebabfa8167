"""Plain measures of how a user writes, which show whether it kept to its persona."""

from collections.abc import Mapping
from typing import NamedTuple

from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.metrics.languages.turn_kinds import words_of
from seatau_harness.metrics.languages.vocabularies import CHAT_SPELLING, SCRIPTS, URGING, WITH_SIGNS

SHORT_TURN = 8  # words


class TurnStyle(NamedTuple):
    """Counts for one turn, without its ids and numbers. None where the language has no such."""

    words: float
    short: bool
    english: float | None
    marked: int | None  # words with a Vietnamese tone or vowel mark
    chatty: bool | None  # it has chat spelling, or opens in lower case
    urging: bool | None


def style_of(text: str, language: str) -> TurnStyle:
    words, english = words_of(text), None
    count = words.count
    if language in SCRIPTS:
        count, english = words.of(language) + len(words.latin), words.foreign_to(language)
    elif language != ENGLISH:
        english = words.of(ENGLISH)
    marked = len(words.latin) - sum(map(str.isascii, words.latin)) if language == "vi" else None
    counts = count, count <= SHORT_TURN, english, marked
    if language not in WITH_SIGNS:
        return TurnStyle(*counts, None, None)
    lowered = words.text.lower()
    is_uncapitalised = language not in SCRIPTS and text[:1].islower() and words.text[:1] != " "
    chatty = is_uncapitalised or bool(CHAT_SPELLING.search(lowered))
    return TurnStyle(*counts, chatty, bool(URGING.search(lowered)))


class PersonaSign(NamedTuple):
    """The range that a share lies in if the user kept to its persona."""

    persona: str
    measure: str
    least: float
    most: float
    meaning: str


# Of a persona's signs, the first that the language has a measure for decides.
SIGNS = (
    PersonaSign("mixing", "english", 0.1, 0.9, "10% to 90% of its words are English"),
    PersonaSign("terse", "short", 0.5, 1, f"half its turns have at most {SHORT_TURN} words"),
    PersonaSign("casual", "marked", 0, 0.2, "at most 20% of its Vietnamese words have marks"),
    PersonaSign("casual", "chatty", 0.4, 1, "40% of its turns in another language are chatty"),
    PersonaSign("impatient", "urging", 0.25, 1, "a quarter of its turns urge the agent on"),
)


def has_kept_to(persona: str, shares: Mapping[str, float | None]) -> bool | None:
    """Return whether the shares are those of the persona. None if no measure would tell."""
    for sign in SIGNS:
        if sign.persona == persona and (share := shares[sign.measure]) is not None:
            return sign.least <= share <= sign.most
    return None
