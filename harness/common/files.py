"""The one place where files are read as people save them.

A byte-order mark, UTF-16 and Windows line ends give the same text as the clean file. Anything that
would have to be guessed is an `InputError` that names the file and the place.
"""

import codecs
import json
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any

import orjson

from seatau_harness.common.errors import InputError

MEGABYTE = 1_000_000
FILE_LIMIT = 200 * MEGABYTE

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What copying from a web page, a word processor or a Windows path leaves on a line.
_TOML_SLIPS = {
    "^```": "Remove the ``` lines around the settings.",
    "[\u00a0\u200b\u202f\u3000]": "That line holds a no-break or invisible space: retype it.",
    "[\u2018\u2019\u201c\u201d]": "That line holds curly quotes: use straight ones.",
    r'"[^"]*\\': "Put text with backslashes in 'single quotes'.",
    r"=\s*(True|False)\b": "Write true and false in lower case.",
    r"=\s*\[?\s*(?!true|false)[A-Za-z]": 'Put text in "quotes".',
}


def cache_dir() -> Path:
    """Where downloads and unpacked archives go. It may not exist, or be read-only."""
    if chosen := os.environ.get("SEATAU_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("seatau-harness", appauthor=False)


def read_bytes(path: Path, limit: int = FILE_LIMIT) -> bytes:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > limit:
                raise too_large(str(path), limit)
            # A pipe or a device has no size to go by.
            data = file.read() if stat.S_ISREG(status.st_mode) else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if len(data) > limit:
        raise too_large(str(path), limit)
    return data


def too_large(name: str, limit: int) -> InputError:
    return InputError(f"{name} is larger than the limit of {limit / MEGABYTE:,.4g} MB.")


def decode_text(data: bytes, name: str) -> str:
    """The text, with `\\n` line ends and no byte-order mark."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{name}, line {line}: this is not {encoding.upper()} text. Save the file as UTF-8."
        ) from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def clean(data: bytes) -> bytes:
    """The file as it was before an editor or git changed its encoding or its line ends."""
    if b"\r" not in data and _encoding(data) == "utf-8":
        return data.removeprefix(codecs.BOM_UTF8)
    try:
        return decode_text(data, "").encode()
    except InputError:
        return data


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 2 and data[:2].count(0) == 1:  # UTF-16 with no mark, opening with ASCII
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"


def parse_json(data: bytes, name: str) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = decode_text(data, name)
    if not text.strip():
        raise InputError(f"{name} is empty.")
    try:
        return json.loads(text)  # also takes NaN and lone surrogates, which Python writes
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{name}, {place}: this is not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError):
        raise InputError(f"{name} is nested too deeply, or holds an endless number.") from None


def parse_toml(data: bytes, name: str) -> dict[str, Any]:
    text = decode_text(data, name)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = next((hint for slip, hint in _TOML_SLIPS.items() if re.search(slip, line)), "")
        raise InputError(f"{name} is not valid TOML: {error}. {hint}".rstrip()) from None


def for_system(text: str) -> str:
    """Text from a file as a path or a variable, even where the locale's encoding lacks it."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="replace"))
    return text


def parse_yaml(data: bytes, name: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(decode_text(data, name))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        raise InputError(f"{name}{place}: this is not valid YAML ({problem}).") from None
