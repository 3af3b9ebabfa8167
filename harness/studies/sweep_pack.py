"""Finding the pack that a stored sweep was played on."""

from contextlib import suppress
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.localization.fetching.locate import fetched_folder, locate_pack
from seatau_harness.localization.packs.editions import EDITIONS, SEATAU
from seatau_harness.localization.packs.pack import Pack, means_starter
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep
from seatau_harness.studies.continuity import played_labels


def pack_of(sweep: Sweep, data: Path | None = None, *, is_named: bool = False) -> Pack:
    """`data` if the user named it. Otherwise the sweep's own, else `data`, else the release."""
    own = Path(sweep.pack_location) if sweep.pack_location and not is_named else None
    if own and (means_starter(own) or own.exists()):
        return locate_pack(own, fetch=False, edition=sweep.edition)
    if own and data is None and not sweep.pack_is_release:
        raise InputError(
            f"The pack of {sweep.name!r} is no longer at {own}. Say where it is with --data."
        )
    if data is None and sweep.is_imported:  # it brings its tasks, and both have the same databases
        data = fetched_folder(sweep.edition) or next(
            filter(None, map(fetched_folder, EDITIONS)), None
        )
    return locate_pack(data, fetch=False, edition=sweep.edition)


def begun_edition(path: Path, name: str) -> str | None:
    """The edition that a sweep has been played under, and so goes on under."""
    with suppress(InputError), Store(path) as store:  # there may be no store yet
        if (sweep := store.sweep(name)) and not sweep.is_imported and played_labels(store, name):
            return sweep.edition
    return None


def edition_notices(pack: Pack) -> list[str]:
    """What to say before a sweep on this pack, unless it is SEATauBench as usual."""
    own, played = pack.own_edition, pack.edition
    if played != own:
        return [
            f"The data is that of {own.title}, but the tools and rules are those of {played.title} "
            f"(edition {played.name}). The scores are comparable with neither's."
        ]
    if own == SEATAU:
        return []
    if pack.is_release:
        return [f"This is {own.title} (edition {own.name}), not SEATauBench."]
    return [
        f"The tools and rules are those of {own.title} (edition {own.name}), but the pack is of "
        "another version, or was changed. `data check` lists the files that differ."
    ]
