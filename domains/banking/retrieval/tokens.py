"""Cuts a text into the tokens that BM25 counts.

English is cut at spaces, as the benchmark does it. Scripts that put no space between words, or none
before an ending, are cut into overlapping groups of characters, which needs no dictionary.
"""

import re
import unicodedata
from collections.abc import Iterator

_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Myanmar and Khmer
_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUN = re.compile(f"([{_SOUTHEAST_ASIAN}]+)|([{_EAST_ASIAN}]+)")
_WIDE_PUNCTUATION = re.compile("[\u3001-\u303f，；：？！（）“”]")


def spaced_words(text: str) -> list[str]:
    return text.lower().split()


def words_and_ngrams(text: str) -> list[str]:
    """Return the same tokens for a text in any Unicode form, and with or without word breaks."""
    text = _WIDE_PUNCTUATION.sub(" ", text.replace("\u200b", ""))
    text = unicodedata.normalize("NFKC", text)
    tokens = spaced_words(_RUN.sub(" ", text))
    for letters, syllables in _RUN.findall(text):
        tokens += _ngrams(_clusters(letters), (2, 3)) if letters else _ngrams([*syllables], (1, 2))
    return tokens


def _clusters(run: str) -> list[str]:
    """Each letter with the vowels and tone marks that stand above or below it."""
    found: list[str] = []
    for character in run:
        if found and unicodedata.category(character) == "Mn":
            found[-1] += character
        else:
            found.append(character)
    return found


def _ngrams(units: list[str], sizes: tuple[int, ...]) -> Iterator[str]:
    for size in sizes:
        for start in range(max(len(units) - size + 1, size == sizes[0])):
            yield "".join(units[start : start + size])
