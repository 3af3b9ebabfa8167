"""The one error that is the user's to fix. The command line prints it and exits with 2."""

from collections.abc import Iterable
from difflib import get_close_matches

from seatau_harness.common.wording import listed

MOST_LISTED = 12


class InputError(Exception):
    """Bad usage, settings or input. The message names the cause and, if it can, the fix."""


class Problems(InputError):
    """Several things to fix, found in one pass."""

    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        first, *others = self.problems
        return listed(f"{len(self.problems)} problems:", self.problems) if others else first


def unknown(kind: str, value: str, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(valid)
    message = f"Unknown {kind} {value!r}."
    if nearest := get_close_matches(value.lower(), names, n=1, cutoff=0.5):
        message += f" Did you mean {nearest[0]!r}?"
    if 0 < len(names) <= MOST_LISTED:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)
