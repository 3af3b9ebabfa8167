"""Fetches tau2-bench 1.0.1 into the cache, as one archive.

GitHub does not promise that an archive keeps its bytes. So the pack that is made from it is
checked instead, file by file, before any of it is written.
"""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from seatau_harness.common.atomic import write_atomically
from seatau_harness.common.errors import InputError
from seatau_harness.localization.fetching.checkout import convert
from seatau_harness.localization.fetching.download import Wanted, download
from seatau_harness.localization.packs import upstream
from seatau_harness.localization.packs.archive import UNPACKED_LIMIT
from seatau_harness.localization.packs.contents import read
from seatau_harness.localization.packs.editions import TAU2
from seatau_harness.localization.packs.pack import Pack, open_pack
from seatau_harness.localization.packs.release import COMPLETE
from seatau_harness.localization.packs.tree import Tree, open_tree

_ARCHIVES = (".tar.gz", ".tgz", ".tar.xz", ".tar", ".zip")


def fetch_upstream(url: str | None = None) -> Path:
    """`url` is the archive's, or that of a folder which holds COMMIT.tar.gz."""
    known, folder = upstream.upstream(), upstream.upstream_folder()
    with suppress(InputError):
        if (folder / COMPLETE).is_file() and not _faults(open_pack(folder)):
            return folder
    home = f"https://github.com/{known.repository}/archive"
    url = (url or os.environ.get("SEATAU_RELEASE_URL") or home).rstrip("/")
    try:
        tree = _checked_tree(url if url.endswith(_ARCHIVES) else f"{url}/{known.commit}.tar.gz")
    except InputError as error:
        raise InputError(
            f"{TAU2.title} could not be fetched: {str(error).rstrip('.')}.\n"
            f"Run the command again. Or, on a machine with a network, download\n"
            f"  {home}/{known.commit}.tar.gz\n"
            f"then run `seatau-harness data import THAT.tar.gz --to DIR` and pass `--data DIR`."
        ) from None
    for name, content in tree.contents.items():
        write_atomically(folder / name, read(content))
    write_atomically(folder / COMPLETE, b"")
    return folder


def _checked_tree(url: str) -> Tree:
    with TemporaryDirectory() as scratch:
        archive = Path(scratch, "tau2-bench")
        download([Wanted(url, archive, None, limit=UNPACKED_LIMIT)], f"Fetching {TAU2.title}")
        tree = convert(open_tree(archive)).tree
    if faults := _faults(Pack(tree)):
        more = f", and {len(faults) - 1:,} more" if len(faults) > 1 else ""
        raise InputError(f"{url} is not the release ({faults[0]}{more})")
    return tree


def _faults(pack: Pack) -> list[str]:
    known = upstream.upstream()
    present = set(map(upstream.folder_of, pack.files()))
    absent = sorted(set(map(upstream.folder_of, known.parts)) - present)
    absent += [f"the prompt {key}" for key in known.prompts if not pack.prompt(key, "")]
    differences = dict.fromkeys(absent, "missing") | pack.under(TAU2.name).release_differences
    return [f"{how}: {name}" for name, how in differences.items()]
