"""The `module:name` of a function or class that was given as an object."""

import sys
from functools import partial
from typing import Any


def name_of(given: Any) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, partial):
        return name_of(given.func)
    named = given if hasattr(given, "__qualname__") else type(given)
    return f"{named.__module__}:{named.__qualname__.replace('.<locals>', '')}"


def is_importable(given: Any) -> bool:
    """True if another process would find this very object under its name."""
    if isinstance(given, str):
        return True
    module, _, name = name_of(given).partition(":")
    return module != "__main__" and getattr(sys.modules.get(module), name, None) is given
