"""A Bloom filter of each file of transcripts, so that a search opens only those that may match.

Thai and Chinese have no spaces, so it holds no words, but every character and every run of four.
`web/phrases.js` folds and hashes a phrase in just the same way.
"""

import base64
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import filterfalse

import numpy as np
from numpy.typing import NDArray

RUN = 4  # UTF-16 code units, as JavaScript counts: one 64-bit number
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
FEWEST_BITS, MOST_BITS = 10, 17  # as powers of two
_PIECE = 1 << 14  # code units at a time, which stay in the processor's cache
# A text is normalised far sooner if nothing in it changes. In Thai and Chinese, these usually do.
_USUAL_CHANGES = [(one, unicodedata.normalize("NFKC", one)) for one in "\u0e33，：；！？（）"]


def bloom_filter(texts: Iterable[str]) -> str:
    """Return the filter of these texts, in base64."""
    spellings = [one for text in texts for one in _spellings(text)]
    # Most texts are tool results in ASCII, which are far quicker to fold and encode on their own.
    plain = "\n".join([*filter(str.isascii, spellings), "\n" * RUN]).encode().lower()
    others = "\n".join(map(_folded, filterfalse(str.isascii, spellings)))
    wide = np.frombuffer(others.encode("utf-16-le", "surrogatepass"), "<u2")
    units = np.concatenate([wide, np.frombuffer(plain, np.uint8)], dtype="<u2")
    runs = np.ndarray(len(units) - RUN + 1, "<u8", units, strides=2)  # overlapping
    size = min(max(len(units).bit_length(), FEWEST_BITS), MOST_BITS)
    bits, present = np.zeros(1 << size, bool), np.zeros(1 << 16, bool)

    def add(numbers: NDArray[np.uint64]) -> None:
        hashes = numbers * MULTIPLIER
        hashes >>= np.uint64(64 - size)
        bits[hashes.view(np.int64)] = True  # NumPy is slow to index by any other type

    for start in range(0, len(runs), _PIECE):
        add(runs[start : start + _PIECE])
    present[:128] = True  # all of ASCII, without looking
    present[wide.astype(np.intp)] = True
    add(np.flatnonzero(present).astype(np.uint64))
    return base64.b64encode(np.packbits(bits, bitorder="little").tobytes()).decode()


def _spellings(text: str) -> Iterator[str]:
    yield text
    if "\\" in text and "\\u" in text:  # as tool results spell Thai, so both spellings are found
        # The other fields are the same in both, and a search hashes no run across a comma's space.
        fields = "".join([f"{field}, " for field in text.split(", ") if "\\u" in field])
        yield fields.encode("raw_unicode_escape").decode("raw_unicode_escape", "replace")


def _folded(text: str) -> str:
    for old, new in _USUAL_CHANGES:
        text = text.replace(old, new)
    return unicodedata.normalize("NFKC", text).lower()
