"""From `--data` to a pack."""

from pathlib import Path

from seatau_harness.domains.errors import InputError
from seatau_harness.localization.pack import Pack, open_pack


def locate_pack(data: Path | None, *, fetch: bool) -> Pack:
    if data is None:
        raise InputError("No pack is given. Pass --data.")
    return open_pack(data)
