"""Fast JSON that also takes what models really write, such as lone surrogates.

orjson reads integers beyond 64 bits as floats and writes NaN as null, so tool arguments, whose
exact numbers decide rewards, go through the standard library instead.
"""

import json
from typing import Any

import orjson

Json = dict[str, Any]


def encode(value: Any) -> bytes:
    try:
        # A copy, since orjson's bytes keep its whole buffer: 4 KB at least, or 10 times the text.
        return memoryview(orjson.dumps(value)).tobytes()
    except TypeError:
        return json.dumps(value, separators=(",", ":")).encode()


def json_bytes(value: Any) -> bytes:
    """A JSON file for people to read and edit."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return f"{text}\n".encode(errors="backslashreplace")  # a lone surrogate stays valid JSON


def decode(data: bytes | str) -> Any:
    """Raises ValueError for anything that is not JSON."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        try:
            return json.loads(data)
        except RecursionError:
            raise ValueError("JSON is nested too deeply") from None


def well_formed(text: str) -> str:
    """Replace lone surrogates, which SQLite, Arrow, fastText and terminals all refuse."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def nests_deeper(value: Any, limit: int) -> bool:
    """Tell whether lists and objects nest more than `limit` deep, without recursion."""
    level = [value] if isinstance(value, (dict, list)) else []
    for _ in range(limit):
        level = [
            member
            for one in level
            for member in (one.values() if isinstance(one, dict) else one)
            if isinstance(member, (dict, list))
        ]
        if not level:
            return False
    return True
