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
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import orjson

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import nests_deeper

T = TypeVar("T")
MEGABYTE = 1_000_000
FILE_LIMIT = 200 * MEGABYTE
NESTING_LIMIT = 100  # of settings, tasks and TOML files
# tomllib takes memory by the square of a key's parts, so they are counted before it sees them.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(
    rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}\.[ \t]*+){{{NESTING_LIMIT}}}", re.MULTILINE
)

# What copying from a web page, a word processor or a Windows path leaves on a line.
_SLIPS = {
    "^```": "Remove the ``` lines around the settings.",
    "[\u00a0\u200b\u202f\u3000]": "That line holds a no-break or invisible space: retype it.",
}
_YAML_SLIPS = _SLIPS | {
    r"^ *\t": "Indent with spaces.",
    r": [^'\"{\[].*: ": "Put a text that holds a colon in quotes.",
}
_TOML_SLIPS = _SLIPS | {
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
    with reading(path), path.open("rb") as file:
        status = os.fstat(file.fileno())
        check_size(path, status.st_size, limit)
        # A pipe or a device has no size to go by.
        data = file.read() if stat.S_ISREG(status.st_mode) else file.read(limit + 1)
    check_size(path, len(data), limit)
    return data


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns the system's refusal into an error that names the path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def check_size(name: str | Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is larger than the limit of {limit / MEGABYTE:,.4g} MB.")


def check_count(name: Path, files: int, limit: int) -> None:
    if files > limit:
        raise InputError(f"{name} holds more than the limit of {limit:,} files.")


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
    """UTF-8, UTF-16 or UTF-32, told by a byte-order mark or by an opening in ASCII."""
    return json.detect_encoding(data).removesuffix("-sig")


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
    if _LONG_KEY.search(text):
        raise _too_deep(name)
    try:
        return _shallow(tomllib.loads(text), name)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else ""
        hint = _hint(_TOML_SLIPS, line)
        raise InputError(f"{name} is not valid TOML: {error}. {hint}".rstrip()) from None


def _hint(slips: dict[str, str], line: str) -> str:
    return next((hint for slip, hint in slips.items() if re.search(slip, line)), "")


def _shallow(value: T, name: str) -> T:
    if nests_deeper(value, NESTING_LIMIT):
        raise _too_deep(name)
    return value


def _too_deep(name: str) -> InputError:
    return InputError(f"{name} is nested more deeply than the limit of {NESTING_LIMIT} levels.")


def for_system(text: str) -> str:
    """Text from a file as a path or a variable, even where the locale's encoding lacks it."""
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        return os.fsdecode(text.encode(errors="replace"))
    return text


def parse_yaml(data: bytes, name: str) -> Any:
    import yaml

    from seatau_harness.common import yaml_text

    text = decode_text(data, name)
    try:
        return _shallow(yaml_text.load(text), name)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or error
        hint = (
            _hint(_YAML_SLIPS, "".join(text.splitlines()[mark.line : mark.line + 1]))
            if mark
            else ""
        )
        message = f"{name}{place}: this is not valid YAML ({problem}). {hint}"
        raise InputError(message.rstrip()) from None
