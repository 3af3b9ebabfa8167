"""A page opened from disk may load scripts but not fetch files.

So each file is one call that hands over compressed JSON in base64. No stored text is ever part of
a script's source.
"""

import base64
from pathlib import Path

from isal import isal_zlib

from seatau_harness.common.jsontext import Json, encode

FOLDER = "episodes"


def loadable(folder: Path, name: str) -> Path:
    return folder / FOLDER / f"{name}.js"


def write_loadable(folder: Path, name: str, body: Json) -> None:
    # ISA-L writes zlib's format, as small and in a quarter of the time.
    packed = base64.b64encode(isal_zlib.compress(encode(body), 1))
    (folder / FOLDER).mkdir(exist_ok=True)
    loadable(folder, name).write_bytes(b'received("%b","%b")\n' % (name.encode(), packed))
