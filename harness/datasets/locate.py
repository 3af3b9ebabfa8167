"""From `--data` to a pack. What imports or downloads is loaded only when it is needed."""

import sys
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.localization.pack import Pack, means_starter, starter_pack
from seatau_harness.localization.release import COMPLETE, release_folder
from seatau_harness.localization.tree import open_tree


def locate_pack(
    data: Path | None, *, fetch: bool, lid_model: Path | None = None, edition: str | None = None
) -> Pack:
    """`data` is a pack, a checkout or `starter`. None is the release, downloaded if `fetch`.

    That first download also brings the fastText model, unless `lid_model` names one. `edition`
    says whose tools and rules the pack is played by, if not by its own.
    """
    if data is None:
        data = _release(fetch, with_model=lid_model is None)
    if means_starter(data):
        return starter_pack().under(edition)
    tree = open_tree(data)
    if tree.is_checkout:
        from seatau_harness.datasets.checkout import convert

        tree = convert(tree).tree
    return Pack(tree).under(edition)


def _release(fetch: bool, *, with_model: bool) -> Path:
    if (release_folder() / COMPLETE).is_file():
        return release_folder()
    if not fetch:
        raise InputError(
            "There is no pack to use. Run `seatau-harness data fetch` to get the benchmark, or "
            "pass --data with a pack, a SEATauBench checkout or `starter`."
        )
    from seatau_harness.datasets.fetch import PAPER_MODEL, fetch_model, fetch_release

    folder = fetch_release()
    if with_model:
        try:
            fetch_model(PAPER_MODEL)
        except InputError as error:
            print(f"warning: {error}", file=sys.stderr)
    return folder
