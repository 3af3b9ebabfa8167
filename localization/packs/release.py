"""The released benchmark, known by the hashes of its files."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

from seatau_harness.common.files import cache_dir, clean
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import blob_hash

COMPLETE = ".complete"  # written last, so a half-fetched release is never used


class Release(NamedTuple):
    repository: str
    commit: str
    copied: dict[str, str]  # pack name -> git's hash, for files that the repository holds as is
    extracted: dict[str, str]  # the same, for files made from its Python source
    sources: dict[str, dict[str, str]]  # that source: repository path -> `blob` and `sha256`


@cache
def release() -> Release:
    return Release(**orjson.loads(Path(__file__).with_name("release.json").read_bytes()))


def differences(hashes: Mapping[str, str], read: Callable[[str], bytes]) -> dict[str, str]:
    """File name -> `changed`, `missing` or `added`. Line ends and encodings change nothing."""
    expected = release().copied | release().extracted
    found = {}
    for name in sorted({*expected, *hashes} - {*layout.NOTES}):
        if name not in hashes:
            found[name] = "missing"
        elif name not in expected:
            found[name] = "added"
        elif expected[name] != hashes[name] and expected[name] != blob_hash(clean(read(name))):
            found[name] = "changed"
    return found


def release_folder() -> Path:
    return cache_dir() / f"release-{release().commit[:12]}"
