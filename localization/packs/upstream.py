"""The release of tau2-bench 1.0.1, known by the hashes of its files and prompts.

A pack is that release if all that it has is as released. It may leave whole domains out.
"""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson

from seatau_harness.common.files import cache_dir, clean
from seatau_harness.common.grouping import grouped
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import blob_hash

_DOCUMENTS = "/documents/"  # hundreds of files, which are known by one hash


class Upstream(NamedTuple):
    repository: str
    commit: str
    version: str
    prompts: dict[str, str]  # key -> git's hash of the text
    parts: dict[str, str]  # pack name of a file, or of a folder of documents -> its hash


@cache
def upstream() -> Upstream:
    return Upstream(**orjson.loads(Path(__file__).with_name("upstream.json").read_bytes()))


def upstream_folder() -> Path:
    return cache_dir() / f"tau2-{upstream().commit[:12]}"


def differences(
    hashes: Mapping[str, str], read: Callable[[str], bytes], prompts: Mapping[str, str]
) -> dict[str, str]:
    """File name -> `changed`, `missing` or `added`. Line ends and encodings change nothing."""
    known, found = upstream(), {}
    if not prompt_hashes(prompts).items() <= known.prompts.items():
        found[layout.PROMPTS] = "changed"
    parts = part_hashes(hashes)
    folders = set(map(folder_of, parts))
    for part in sorted({*parts, *(p for p in known.parts if folder_of(p) in folders)}):
        if part not in parts:
            found[part] = "missing"
        elif part not in known.parts:
            found[part] = "added"
        elif parts[part] != known.parts[part]:
            cleaned = {n: blob_hash(clean(read(n))) for n in hashes if _part_of(n) == part}
            if part_hashes(cleaned)[part] != known.parts[part]:
                found[part] = "changed"
    return found


def prompt_hashes(prompts: Mapping[str, str]) -> dict[str, str]:
    return {key: blob_hash(text.encode(errors="replace")) for key, text in prompts.items()}


def part_hashes(hashes: Mapping[str, str]) -> dict[str, str]:
    """Of the files under `tau2/`. The list of languages and the scenarios are not upstream's."""
    parts = grouped(sorted(name for name in hashes if name.startswith("tau2/")), _part_of)
    return {
        part: hashes.get(part)
        or hashlib.sha256(ascii([(name, hashes[name]) for name in names]).encode()).hexdigest()
        for part, names in parts.items()
    }


def folder_of(part: str) -> str:
    """A domain's folder, or the user simulator's."""
    return "/".join(part.split("/")[: 3 if part.startswith(layout.DOMAINS) else 2])


def _part_of(name: str) -> str:
    folder, documents, _ = name.partition(_DOCUMENTS)
    return folder + documents
