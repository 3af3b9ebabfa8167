"""What the user's voice is given to say: a message in pieces, or the sentences that try it out."""

import json
import re
from importlib.resources import files

from seatau_harness.localization.packs.pack import Pack

# Servers take 4,096 characters, but so many in Chinese would last longer than audio may.
LONGEST_PIECE = 600
# As far as the last sentence that fits, or else the last word.
_PIECE = re.compile(
    rf".{{1,{LONGEST_PIECE}}}\Z|.{{1,{LONGEST_PIECE - 2}}}(?:[.!?]\s|[。！？\n])"
    rf"|.{{1,{LONGEST_PIECE - 1}}}\s|.{{1,{LONGEST_PIECE}}}",
    re.DOTALL,
)


def pieces_of(text: str) -> list[str]:
    """Return the parts of a message that have something to pronounce."""
    return [piece.strip() for piece in _PIECE.findall(text) if any(map(str.isalnum, piece))]


def check_sentences(pack: Pack, code: str) -> str:
    """Return a few sentences with an id. A language without any says its greeting and the id."""
    ours = json.loads(files(__package__).joinpath("sentences.json").read_text("utf-8"))
    fallback = f"{pack.language(code).greeting} W, 2, 3, 7, 8, 1, 5, 6."
    return pack.prompt(f"speech_check_{code}", ours["languages"].get(code, fallback)).strip()
