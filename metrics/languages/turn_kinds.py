"""Whether a turn is in the right language, mixed, in a neighbouring one, wrong or undetermined.

The reference's strict score trusts fastText's top label, which is a guess on a short turn and is
swayed by ids. Here the stored label is weighed against the words that are left without those.
"""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal, get_args

from seatau_harness.domains.messages import Message
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.metrics.languages.language import TurnLabel
from seatau_harness.metrics.languages.vocabularies import (
    NEIGHBOURS,
    SCRIPTS,
    VIETNAMESE_LETTER,
    WORDS,
)

TurnKind = Literal["right", "mixed", "neighbouring", "wrong", "undetermined"]
TURN_KINDS: tuple[TurnKind, ...] = get_args(TurnKind)
FEWEST_WORDS = 4  # that a doubtful label needs
LEAST_SHARE = 0.15  # of each language, in a mixed turn
LIKELY, SURE = 0.5, 0.9  # fastText's confidence

_NOT_PROSE = re.compile(r"###[A-Z-]+###|`[^`\n]{0,200}`|https?://\S+", re.ASCII)
# Ids, amounts and tool names hold a digit, an underscore or an @. They are found from that
# character on, which is far quicker than trying at every letter.
_ID_END, _ID_START = re.compile(r"[\d_@][\w#.@+-]*", re.ASCII), string.ascii_letters + "#.+-"
_ID = re.compile(f"[{_ID_START}]*{_ID_END.pattern}", re.ASCII)
_LATIN_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ]+(?:'[a-z]+)?")
_OTHER_LETTERS = re.compile(r"[^\x00-\x7fÀ-ɏḀ-ỿ\W\d]+")
_SMALL_WORD = re.compile(r" [a-z]{2,}[ ,.?!]")
# The signs of a Latin word, one that is no name, another script's letter, and a listed word.
_WORD, _NO_NAME, _LETTER = "wnl"
_LISTED = dict(zip(WORDS, string.ascii_uppercase, strict=False))
_LISTED_BUT_ENGLISH = [sign for code, sign in _LISTED.items() if code != ENGLISH]
MOST_TOKENS_KEPT = 16_384
LETTERS_A_WORD = 3  # in a script that is not known


def kind_of(text: str, label: str, confidence: float, accepted: Sequence[str]) -> TurnKind:
    """Return the kind of a labelled turn. The first of `accepted` is the language that is meant."""
    meant = accepted[0]
    if label == meant and _is_plainly(meant, text, confidence):
        return "right"
    words = words_of(text)
    if label != meant and any(label in family and meant in family for family in NEIGHBOURS):
        return "neighbouring" if words.count >= FEWEST_WORDS else "undetermined"
    if (foreign := words.foreign_to(meant)) < 2 and label in accepted:
        return "right"
    own = words.of(meant)
    is_mixed = own and foreign >= 2 and min(own, foreign) >= LEAST_SHARE * (own + foreign)
    if label in accepted:
        return "mixed" if is_mixed else "right"
    if words.count < FEWEST_WORDS and confidence < LIKELY and not words.unspaced:
        return "undetermined"
    if is_mixed:
        return "mixed"
    is_other = label != ENGLISH and confidence >= (SURE if own else LIKELY)
    if is_other and words.count >= FEWEST_WORDS and 2 * own < words.count:
        return "wrong"
    if meant == "zh" and label == "ja" and words.of("ja") > own:
        return "wrong"  # it has kana
    if own > foreign:
        return "right" if own >= 2 else "undetermined"
    is_plain = label == ENGLISH or 2 * foreign >= words.count
    return "wrong" if foreign >= 2 and is_plain else "undetermined"


def drifted_turns(
    messages: Sequence[Message], labels: Sequence[TurnLabel], accepted: Sequence[str]
) -> Iterator[int]:
    """Yield the agent's turns that are wrong, or mostly foreign before the user has ever mixed."""
    for turn, label, confidence in labels:
        if label in accepted or turn >= len(messages) or messages[turn].role != "assistant":
            continue
        kind = kind_of(messages[turn].content or "", label, confidence, accepted)
        if kind == "wrong" or (
            kind == "mixed" and not _has_mixed(messages[:turn], labels, accepted)
        ):
            yield turn


def _has_mixed(
    messages: Sequence[Message], labels: Sequence[TurnLabel], accepted: Sequence[str]
) -> bool:
    return any(
        kind_of(messages[turn].content or "", label, confidence, accepted) in ("mixed", "wrong")
        for turn, label, confidence in labels
        if turn < len(messages) and messages[turn].role == "user"
    )


def _is_plainly(language: str, text: str, confidence: float) -> bool:
    """Whether a turn with the right label needs no closer look, as most do not."""
    if language in SCRIPTS:
        return not _SMALL_WORD.search(text)
    return confidence >= SURE


class TurnWords:
    """A turn's words, without ids, numbers and tool names."""

    def __init__(self, text: str) -> None:
        prose = unicodedata.normalize("NFC", text).replace("’", "'")
        if "#" in prose or "`" in prose or "://" in prose:
            prose = _NOT_PROSE.sub(" ", prose)
        self._prose, self._signs = prose, "".join(map(_SIGNS.__getitem__, prose.split()))
        self.unspaced = self._signs.count(_LETTER) / LETTERS_A_WORD
        self.count = self._signs.count(_WORD) + self.unspaced

    @cached_property
    def text(self) -> str:
        return _without_ids(self._prose)

    @cached_property
    def latin(self) -> list[str]:
        return _LATIN_WORD.findall(self.text)

    def of(self, language: str) -> float:
        """Return how many of the words are known to be the language's."""
        if language in SCRIPTS:
            letters, size = SCRIPTS[language]
            return sum(map(len, letters.findall(self._prose))) / size
        return self._signs.count(_LISTED[language]) if language in _LISTED else 0

    def foreign_to(self, language: str) -> float:
        """Return how many are known to be another's. Capitalised ones may be names."""
        if language in SCRIPTS:
            return self._signs.count(_NO_NAME)
        if language == ENGLISH:
            return self.unspaced + max(map(self._signs.count, _LISTED_BUT_ENGLISH))
        return self.unspaced + self.of(ENGLISH)


words_of = lru_cache(128)(TurnWords)  # a user's turn is read for its kind, then for its style


class _TokenSigns(dict[str, str]):
    """A language has few words, so each is examined once, and a turn only counts their signs."""

    def __missing__(self, token: str) -> str:
        if _ID.fullmatch(token):
            return ""
        if len(self) >= MOST_TOKENS_KEPT:
            self.clear()
        signs = self[token] = _signs_of(token)
        return signs


_SIGNS = _TokenSigns()


def _signs_of(token: str) -> str:
    """Return a sign for each thing that is counted in what stands between two spaces."""
    signs = _LETTER * sum(map(len, _OTHER_LETTERS.findall(token)))
    for word in _LATIN_WORD.findall(_without_ids(token)):
        lowered = word.lower()
        signs += _WORD + _NO_NAME * (word.islower() or lowered in WORDS[ENGLISH])
        for code, sign in _LISTED.items():
            if lowered in WORDS[code] or (code == "vi" and VIETNAMESE_LETTER.search(lowered)):
                signs += sign
    return signs


def _without_ids(text: str) -> str:
    *before_ids, rest = _ID_END.split(text)
    return " ".join([*[piece.rstrip(_ID_START) for piece in before_ids], rest])
