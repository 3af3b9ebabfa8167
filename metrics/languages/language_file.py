"""Whether a file is a whole fastText classifier.

fastText trusts what it reads: on a cut-off file it hangs, crashes the process, or quietly predicts
from zeros. So the layout is walked first, and it has to end exactly where the file does.
"""

import mmap
import struct
from pathlib import Path
from typing import Any

from seatau_harness.common.errors import InputError

_MAGIC = struct.pack("<i", 793712314)
_SUPERVISED = 3
_CENTROIDS = 256
_FLOAT = 4
_ADVICE = "Get lid.176.bin or lid.176.ftz again, for example with `seatau-harness data fetch`."


def check_model_file(path: Path) -> None:
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise InputError(f"{path} is not a fastText model. {_ADVICE}")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                _walk(data)
    except OSError as error:
        raise InputError(f"Cannot read the fastText model {path}: {error.strerror}.") from None
    except (ValueError, OverflowError, struct.error):
        raise InputError(
            f"The fastText model {path} is cut off, damaged or no classifier. {_ADVICE}"
        ) from None


def _walk(data: mmap.mmap) -> None:
    _, _, dimensions, *settings = _read(data, "14id")
    entries, words, labels, _, pruned = _read(data, "3i2q")
    _require(settings[6] == _SUPERVISED and labels > 0 and entries == words + labels)
    for _ in range(entries):
        end_of_word = data.find(b"\0")
        _require(end_of_word >= 0)
        data.seek(end_of_word + 1 + struct.calcsize("<qb"))
    _skip(data, max(pruned, 0) * struct.calcsize("<2i"))
    (quantized,) = _read(data, "?")
    _require(_matrix(data, quantized)[1] == dimensions)
    (output_quantized,) = _read(data, "?")
    _require(_matrix(data, quantized and output_quantized) == (labels, dimensions))
    _require(data.tell() == len(data))


def _matrix(data: mmap.mmap, quantized: bool) -> tuple[int, int]:
    """Pass over a matrix, and return its shape."""
    if not quantized:
        rows, columns = _read(data, "2q")
        _skip(data, rows * columns * _FLOAT)
        return rows, columns
    has_norms, rows, columns, code_bytes = _read(data, "?2qi")
    for size in (code_bytes, rows) if has_norms else (code_bytes,):
        _skip(data, size)
        _skip(data, _read(data, "4i")[0] * _CENTROIDS * _FLOAT)
    return rows, columns


def _read(data: mmap.mmap, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", data.read(struct.calcsize(f"<{layout}")))


def _skip(data: mmap.mmap, size: int) -> None:
    _require(size >= 0)
    data.seek(data.tell() + size)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
