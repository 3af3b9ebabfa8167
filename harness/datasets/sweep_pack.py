"""Finding the pack that a stored sweep was played on."""

from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.datasets.locate import locate_pack
from seatau_harness.localization.pack import Pack, means_starter
from seatau_harness.store.records import Sweep


def pack_of(sweep: Sweep, data: Path | None = None, *, is_named: bool = False) -> Pack:
    """`data` if the user named it. Otherwise the sweep's own, else `data`, else the release."""
    own = Path(sweep.pack_location) if sweep.pack_location and not is_named else None
    if own and (means_starter(own) or own.exists()):
        return locate_pack(own, fetch=False)
    if own and data is None and not sweep.pack_is_release:
        raise InputError(
            f"The pack of {sweep.name!r} is no longer at {own}. Say where it is with --data."
        )
    return locate_pack(data, fetch=False)
