"""From `--data` to a pack. What imports or downloads is loaded only when it is needed."""

import sys
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.localization.packs.editions import TAU2
from seatau_harness.localization.packs.pack import Pack, means_starter, starter_pack
from seatau_harness.localization.packs.release import COMPLETE, release_folder
from seatau_harness.localization.packs.tree import open_tree
from seatau_harness.localization.packs.upstream import upstream_folder


def locate_pack(
    data: Path | None, *, fetch: bool, lid_model: Path | None = None, edition: str | None = None
) -> Pack:
    """`data` is a pack, a checkout or `starter`. None is the edition's release.

    That is downloaded if `fetch`, along with a fastText model unless `lid_model` names one.
    `edition` says whose tools and rules the pack is played by, if not by its own.
    """
    if data is None:
        data = _release(edition, fetch, with_model=lid_model is None)
    if means_starter(data):
        return starter_pack().under(edition)
    tree = open_tree(data)
    if tree.is_checkout:
        from seatau_harness.localization.fetching.checkout import convert

        tree = convert(tree).tree
    return Pack(tree).under(edition)


def fetched_folder(edition: str | None) -> Path | None:
    """Where the edition's release is, if it has been fetched."""
    folder = upstream_folder() if edition == TAU2.name else release_folder()
    return folder if (folder / COMPLETE).is_file() else None


def _release(edition: str | None, fetch: bool, *, with_model: bool) -> Path:
    if folder := fetched_folder(edition):
        return folder
    is_upstream = edition == TAU2.name
    if not fetch:
        command = "data fetch --edition tau2" if is_upstream else "data fetch"
        raise InputError(
            f"There is no pack to use. Run `seatau-harness {command}` to get the benchmark, or "
            "pass --data with a pack, a checkout or `starter`."
        )
    from seatau_harness.localization.fetching.fetch import (
        PAPER_MODEL,
        SMALL_MODEL,
        fetch_model,
        fetch_release,
    )
    from seatau_harness.localization.fetching.fetch_upstream import fetch_upstream

    folder = fetch_upstream() if is_upstream else fetch_release()
    if with_model:
        try:
            fetch_model(SMALL_MODEL if is_upstream else PAPER_MODEL)
        except InputError as error:
            print(f"warning: {error}", file=sys.stderr)
    return folder
