"""Asking before a command sets paid work aside."""

from pydantic import Field

from seatau_harness.common.errors import InputError
from seatau_harness.settings.base import Settings


class Confirmed(Settings):
    yes: bool = Field(False, description="Go ahead without asking")

    def confirm(self, question: str) -> None:
        if self.yes:
            return
        try:
            answer = input(f"{question} [y/N] ")
        except (EOFError, OSError):
            print()
            raise InputError("Nothing was changed. Give --yes to go ahead unasked.") from None
        if answer.strip().lower() not in ("y", "yes"):
            raise InputError("Nothing was changed.")
