"""A Bloom filter of each file of transcripts, so that a search opens only those that may match.

Thai and Chinese have no spaces, so it holds no words, but every character and every run of four,
with spaces left out. `web/phrases.js` folds and hashes a phrase in just the same way.
"""

import base64
import unicodedata
from collections.abc import Iterable

import numpy as np

RUN = 4  # UTF-16 code units, as JavaScript counts
MULTIPLIER = np.uint32(0x9E3779B1)
FEWEST_BITS, MOST_BITS = 10, 17  # as powers of two
_PIECE = 1 << 15  # code units at a time, which stay in the processor's cache


def bloom_filter(texts: Iterable[str]) -> str:
    """In base64."""
    text = "\n".join(map(_folded, texts))
    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2")
    units = units[units != ord(" ")]
    size = min(max(len(units).bit_length(), FEWEST_BITS), MOST_BITS)
    bits, present = np.zeros(1 << size, bool), np.zeros(1 << 16, bool)
    for start in range(0, len(units), _PIECE):
        piece = units[start : start + _PIECE + RUN - 1].astype(np.uint32)
        present[piece.astype(np.intp)] = True  # NumPy is slow to index by any other type
        hashes = np.zeros(max(len(piece) - RUN + 1, 0), np.uint32)
        for offset in range(RUN):
            hashes += piece[offset : offset + len(hashes)]
            hashes *= MULTIPLIER
        bits[(hashes >> (32 - size)).astype(np.intp)] = True
    bits[(np.flatnonzero(present).astype(np.uint32) * MULTIPLIER) >> (32 - size)] = True
    return base64.b64encode(np.packbits(bits, bitorder="little").tobytes()).decode()


def _folded(text: str) -> str:
    if "\\u" in text:  # as tool results spell Thai, so both spellings can be found
        decoded = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "replace")
        text = f"{text}\n{decoded}"
    return unicodedata.normalize("NFKC", text).lower()
