"""Which translated files were made from another version of their source.

A file that no manifest lists was written by a person, and is never stale.
A manifest names each source by its path in a pack or in a checkout, with the SHA-256 of its bytes.
A pack holds no Python, so a Python source counts as unchanged while the file extracted from it is.
"""

import hashlib
import re
from contextlib import suppress

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import clean
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.contents import blob_hash
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.release import release
from seatau_harness.localization.packs.shapes import Shape

_PYTHON = re.compile(r"src/tau2/domains/([^/]+)/([^/]+)\.py")


class _Source(Shape):
    path: str
    sha256: str


class _Asset(Shape):
    source_files: tuple[_Source, ...] = ()
    from_code: str = ""  # a digest of the docstrings or sentences, which a pack does not hold


class _Manifest(Shape):
    assets: dict[str, _Asset] = {}  # noqa: RUF012


class _Origin(Shape):
    sha256: str  # of a Python file
    extracted: str  # git's hash of what the importer made of it


def stale_files(pack: Pack, domain_folder: str, language: str) -> dict[str, str]:
    """File name -> why it is stale, for one language folder."""
    folder = layout.domain_file(domain_folder, "", language)
    names = [name.removeprefix(folder) for name in pack.files() if name.startswith(folder)]
    names = [name for name in names if name not in (layout.MANIFEST, layout.SPLITS)]
    if language == pack.source_language(domain_folder) or not pack.exists(folder + layout.MANIFEST):
        return {}
    try:
        assets = pack.load(folder + layout.MANIFEST, _Manifest).assets
    except InputError as error:
        return dict.fromkeys(names, str(error).rstrip("."))
    reasons = {name: _reason(pack, assets[name]) for name in names if name in assets}
    return {name: reason for name, reason in reasons.items() if reason}


def code_digests(pack: Pack, domain_folder: str, language: str) -> dict[str, str]:
    """Return a digest of the original of each file that was translated from a domain's code."""
    path, assets = layout.domain_file(domain_folder, layout.MANIFEST, language), {}
    with suppress(InputError):  # there is none, or `stale_files` names its fault
        assets = pack.load(path, _Manifest).assets
    return {name: asset.from_code for name, asset in assets.items() if asset.from_code}


def _reason(pack: Pack, asset: _Asset) -> str | None:
    if not asset.source_files and not asset.from_code:
        return "the manifest names no source for it"
    for source in asset.source_files:
        path = source.path.replace("\\", "/")
        python = _PYTHON.fullmatch(path)
        name = path.removeprefix("data/")
        if python:
            name = layout.domain_file(python[1], f"{python[2]}.json", layout.ENGLISH)
        if not pack.exists(name):
            return f"its source {name} is missing"
        if source.sha256 not in (
            _python_hashes(pack, path, name) if python else _hashes(pack, name)
        ):
            return f"{name} has changed since it was translated"
    return None


def _hashes(pack: Pack, name: str) -> set[str]:
    def compute() -> set[str]:
        data = pack.read(name)
        return {hashlib.sha256(form).hexdigest() for form in {data, clean(data)}}

    return pack.share(("sha256", name), compute)


def _python_hashes(pack: Pack, path: str, name: str) -> set[str]:
    origins = pack.load(layout.ORIGINS, dict[str, _Origin]) if pack.exists(layout.ORIGINS) else {}
    origin = origins.get(path)
    if origin is None and path in release().sources:
        sha256 = release().sources[path]["sha256"]
        origin = _Origin(sha256=sha256, extracted=release().extracted[name])
    unchanged = origin and origin.extracted == blob_hash(clean(pack.read(name)))
    return {origin.sha256} if origin and unchanged else set()
