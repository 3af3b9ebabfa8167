"""The one error that is the user's to fix. The command line prints it and exits with 2."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 12


class InputError(Exception):
    """Bad usage, settings or input. The message names the cause and, if it can, the fix."""


def unknown(kind: str, value: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(valid)
    message = f"Unknown {kind} {value!r}."
    if nearest := get_close_matches(value.lower(), names, n=1, cutoff=0.5):
        message += f" Did you mean {nearest[0]!r}?"
    if 0 < len(names) <= MOST_LISTED:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)
