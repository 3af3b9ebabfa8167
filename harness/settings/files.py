"""Settings that come from files: `.env`, presets and TOML."""

import io
import os
from pathlib import Path
from typing import Any

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.files import MEGABYTE, decode_text, for_system, parse_toml, read_bytes
from seatau_harness.settings.base import Settings, listed
from seatau_harness.settings.calls import Limits
from seatau_harness.settings.outside import outside_agents

LARGEST_FILE = MEGABYTE
PATHS = ("data", "store", "lid_model", "log_file")


def load_dotenv(path: Path = Path(".env")) -> None:
    """Add the file's variables to the environment. Those already set win."""
    if not path.is_file():
        return
    import dotenv.parser

    text = decode_text(read_bytes(path, LARGEST_FILE), str(path))
    # dotenv only logs a line that it cannot read, and a key would then be missing unexplained.
    for binding in dotenv.parser.parse_stream(io.StringIO(text)):
        written = binding.original.string
        if binding.error or "\0" in written or "=" in (binding.key or ""):
            line = binding.original.line + written.count("\n") - written.lstrip().count("\n")
            raise InputError(f"{path}, line {line}: expected NAME=value.")  # it may hold a key
    dotenv.load_dotenv(stream=io.StringIO(for_system(text)))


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
        if isinstance(values.get(key), str):
            values[key] = _path(values[key], key, path)
    for tables in "agents", "users":
        if isinstance(values.get(tables), dict):  # [agents] for [[agents]]
            values[tables] = [values[tables]]
    flags = Settings.spelt_as_fields(flags)
    has_own_agent = bool(outside_agents(flags))
    if has_own_agent or flags.keys() & {"agent_llm", "agents"}:
        values.pop("agent_url", None)
    if has_own_agent or "agent_llm" in flags:
        values.pop("agents", None)
    if has_own_agent or "agents" in flags:
        values.pop("agent_llm", None)
    if "user_llm" in flags and isinstance(users := values.get("users"), list):
        named = listed(flags["user_llm"])  # each keeps its table, if it has one
        values["users"] = [u for u in users if not isinstance(u, dict) or u.get("model") in named]
    _clear_overridden(values, flags)
    return values | flags


def _path(written: str, key: str, file: Path) -> Path:
    if key == "data" and written.strip().lower() == "starter":
        return Path("starter")
    if not written.strip() or any(character < " " for character in written):
        raise InputError(
            f"{file}: {key} = {written!r} is not a path. Put backslashes in 'single quotes'."
        )
    return file.parent / os.path.expanduser(for_system(written))  # noqa: PTH111


def _clear_overridden(values: dict[str, Any], flags: dict[str, Any]) -> None:
    """A flag also beats the file's narrower forms of it: one provider's rpm, one role's URL."""

    def drop(tables: Any, *keys: str) -> None:
        for table in tables if isinstance(tables, list) else ():
            for key in keys if isinstance(table, dict) else ():
                table.pop(key, None)

    if isinstance(providers := values.get("providers"), dict):
        # A model's limits hold inside its provider's, so no flag stands for them.
        tables = [table for name, table in providers.items() if "://" in name or "/" not in name]
        drop(tables, *(flags.keys() & Limits.model_fields))
    drop(values.get("parts"), *flags)
    if "api_base" in flags:
        drop([values], *(key for key in values if key.endswith("_api_base")))
    if "api_base" in flags or "agent_api_base" in flags:
        drop(values.get("agents"), "api_base")
    if "api_base" in flags or "user_api_base" in flags:
        drop(values.get("users"), "api_base")
    if "agent" in flags:
        drop(values.get("agents"), "strategy")
