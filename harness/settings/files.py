"""Settings that come from files: `.env`, presets and TOML."""

import io
import os
from pathlib import Path
from typing import Any

from seatau_harness.domains.errors import InputError, unknown
from seatau_harness.localization.files import decode_text, parse_toml, read_bytes
from seatau_harness.settings.base import Settings
from seatau_harness.settings.calls import Limits

LARGEST_FILE = 1 << 20
PATHS = ("data", "store", "lid_model")


def load_dotenv(path: Path = Path(".env")) -> None:
    """Add the file's variables to the environment. Those already set win."""
    if not path.is_file():
        return
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    text = decode_text(read_bytes(path, LARGEST_FILE), str(path))
    pairs = []
    for binding in parse_stream(io.StringIO(text)):
        if binding.error or "\0" in binding.original.string:  # not quoted: it may hold a key
            written = binding.original.string
            line = binding.original.line + written.count("\n") - written.lstrip().count("\n")
            raise InputError(f"{path}, line {line}: expected NAME=value.")
        if binding.key:
            pairs.append((binding.key, binding.value))
    for name, value in resolve_variables(pairs, override=False).items():
        if value is not None:
            os.environ.setdefault(name, value)


def presets() -> dict[str, Path]:
    from seatau_harness import data

    return {path.stem: path for path in sorted(Path(data.__file__).parent.glob("presets/*.toml"))}


def merge_over_file(source: str | Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    """The values of a preset or TOML file, with the flags over them."""
    if source is None:
        return flags
    path = presets().get(str(source), Path(source).expanduser())
    if not path.suffix and not path.is_file():
        raise unknown("preset", str(source), presets())
    written = parse_toml(read_bytes(path, LARGEST_FILE), str(path))
    values = {"name": path.stem} | Settings.spelt_as_fields(written)
    for key in PATHS:  # a file means the same from wherever it is used
        if isinstance(values.get(key), str) and values[key] != "starter":
            values[key] = path.parent / os.path.expanduser(values[key])  # noqa: PTH111
    flags = Settings.spelt_as_fields(flags)
    if "agent_llm" in flags:
        values.pop("agents", None)
    if "agents" in flags:
        values.pop("agent_llm", None)
    _clear_overridden(values, flags)
    return values | flags


def _clear_overridden(values: dict[str, Any], flags: dict[str, Any]) -> None:
    """A flag also beats the file's narrower forms of it: one provider's rpm, one role's URL."""

    def drop(tables: Any, *keys: str) -> None:
        for table in tables if isinstance(tables, list) else ():
            for key in keys if isinstance(table, dict) else ():
                table.pop(key, None)

    if isinstance(providers := values.get("providers"), dict):
        drop(list(providers.values()), *(flags.keys() & Limits.model_fields))
    if "api_base" in flags:
        drop([values], *(key for key in values if key.endswith("_api_base")))
    if "api_base" in flags or "agent_api_base" in flags:
        drop(values.get("agents"), "api_base")
    if "agent" in flags:
        drop(values.get("agents"), "strategy")
