"""A file's filter holds every phrase that the page would find in the file."""

import base64
import json
import re
import struct
import unicodedata

import pytest

from seatau_harness.reports.page.viewer.phrases import MULTIPLIER, RUN, bloom_filter

RECORD = {"Name": "น้ำฝน, Đà Nẵng", "note": "ＡＢ，ok 😀", "ids": ["#W12", "İz"]}
SPELT_OUT = json.dumps(RECORD, ensure_ascii=False)


def may_hold(bloom, phrase):
    """As `web/phrases.js` asks."""
    bits = int.from_bytes(base64.b64decode(bloom), "little")
    size = (8 * len(base64.b64decode(bloom))).bit_length() - 1
    numbers = []
    for piece in re.split("(?<=[,:]) ", phrase.lstrip()):
        data = piece.encode("utf-16-le")
        numbers += [unit for (unit,) in struct.iter_unpack("<H", data)]
        starts = range(0, len(data) - 2 * RUN + 1, 2)
        numbers += [struct.unpack_from("<Q", data, at)[0] for at in starts]
    return all(bits >> (one * int(MULTIPLIER) % 2**64 >> 64 - size) & 1 for one in numbers)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (json.dumps(RECORD), SPELT_OUT),
        (json.dumps(RECORD), json.dumps(RECORD)),
        (SPELT_OUT, SPELT_OUT),
    ],
)
def test_a_filter_holds_every_part_of_a_text_in_both_spellings(stored, shown):
    bloom = bloom_filter(["Hello", stored, "." * 50_000])  # large, so few bits are set by chance
    folded = unicodedata.normalize("NFKC", shown).lower()
    parts = [folded[at : at + length] for at in range(len(folded)) for length in (1, 4, 9)]
    assert [part for part in parts if not may_hold(bloom, part)] == []
    assert not may_hold(bloom, "refund")
    assert not may_hold(bloom, "退")
