"""Fetches the released benchmark and the fastText model into the cache."""

import os
from pathlib import Path

from seatau_harness.common.atomic import write_atomically
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import cache_dir
from seatau_harness.localization.fetching.checkout import checkout_path, convert
from seatau_harness.localization.fetching.download import DownloadError, Wanted, download
from seatau_harness.localization.packs import release
from seatau_harness.localization.packs.contents import Content, Held, read
from seatau_harness.localization.packs.release import COMPLETE, release_folder
from seatau_harness.localization.packs.tree import Tree

MODELS_URL = "https://dl.fbaipublicfiles.com/fasttext/supervised-models"
PAPER_MODEL, SMALL_MODEL = "lid.176.bin", "lid.176.ftz"
MODELS = {  # size and SHA-256
    "lid.176.bin": (
        131_266_198,
        "7e69ec5451bc261cc7844e49e4792a85d7f09c06789ec800fc4a44aec362764e",
    ),
    "lid.176.ftz": (938_013, "8f3472cfe8738a7b6099e8e999c3cbfae0dcd15696aac7d7738a8039db603e83"),
}


def fetch_release(url: str | None = None) -> Path:
    """`url` serves the repository's files by their paths. Files that are right are kept."""
    known, folder = release.release(), release_folder()
    repository, commit = known.repository, known.commit
    url = url or os.environ.get("SEATAU_RELEASE_URL")
    base = (url or f"https://raw.githubusercontent.com/{repository}/{commit}").rstrip("/")
    places = {checkout_path(name): (folder / name, blob) for name, blob in known.copied.items()}
    places |= {path: (folder / ".source" / path, h["blob"]) for path, h in known.sources.items()}
    try:
        wanted = [Wanted(f"{base}/{path}", *place) for path, place in places.items()]
        download(wanted, "Fetching SEATauBench")
    except DownloadError as error:
        raise InputError(
            f"The benchmark could not be fetched: {error}.\n"
            f"Run the command again to go on from here. Or, on a machine with a network, download\n"
            f"  https://github.com/{repository}/archive/{commit}.zip\n"
            f"then run `seatau-harness data import THAT.zip --to DIR` and pass `--data DIR`."
        ) from None

    contents: dict[str, Content] = {path: place for path, (place, _) in places.items()}
    for name, content in convert(Tree(str(folder), contents)).tree.contents.items():
        if isinstance(content, Held):
            write_atomically(folder / name, read(content))
    write_atomically(folder / COMPLETE, b"")
    return folder


def fetch_model(name: str, url: str | None = None) -> Path:
    """`url` is the folder that serves the model."""
    base = (url or os.environ.get("SEATAU_LID_URL") or MODELS_URL).rstrip("/")
    path, (size, sha256) = cache_dir() / "models" / name, MODELS[name]
    try:
        download([Wanted(f"{base}/{name}", path, sha256, size)], f"Fetching {name}")
    except DownloadError as error:
        raise DownloadError(
            f"The fastText model could not be fetched: {error}.\n"
            f"Sweeps run without it, and `score` fills in language scores later. Download\n"
            f"  {MODELS_URL}/{name}\n"
            f"and pass `--lid-model FILE`, or put it in {path.parent}."
        ) from None
    return path
