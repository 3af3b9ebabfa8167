"""A page opened from disk may load scripts but not fetch files.

So each file is one call that hands over compressed JSON in base64. No stored text is ever part of
a script's source.
"""

import base64
import zlib
from pathlib import Path

from seatau_harness.common.jsontext import Json, encode

FOLDER = "episodes"


def write_loadable(folder: Path, name: str, body: Json) -> None:
    packed = base64.b64encode(zlib.compress(encode(body), 1))
    (folder / FOLDER).mkdir(exist_ok=True)
    (folder / FOLDER / f"{name}.js").write_bytes(b'received("%b","%b")\n' % (name.encode(), packed))
