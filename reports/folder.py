"""The report's folder. A new report replaces the files of the last one, and never any others."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seatau_harness.common.atomic import scratch_beside
from seatau_harness.common.errors import InputError
from seatau_harness.reports import kept

MANIFEST = ".report-files"
TOP_LEVEL = (
    *("index.html", "methods.md", "experiments.csv", "leaderboard.csv"),
    *("tables", "figures", "episodes", kept.FOLDER),
)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `out` if all goes well."""
    if not (out / MANIFEST).is_file() and (taken := [n for n in TOP_LEVEL if (out / n).exists()]):
        raise InputError(
            f"{out / taken[0]} exists, and is no part of a report. Choose another --out."
        )
    with ExitStack() as stack:
        try:
            scratch = stack.enter_context(scratch_beside(out / "report"))
            scratch.mkdir()
        except OSError as error:
            raise InputError(f"Cannot write the report to {out}: {error.strerror}.") from None
        yield scratch
        _move(scratch, out)


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8", errors="replace", newline="\n")


def slug(name: str) -> str:
    """A safe part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_+]+", "-", name).strip("-")[:80]


def _move(scratch: Path, out: Path) -> None:
    new = {path.relative_to(scratch).as_posix() for path in scratch.rglob("*") if path.is_file()}
    manifest = out / MANIFEST
    old = set(manifest.read_text("utf-8", "replace").splitlines()) if manifest.is_file() else set()
    write_text(manifest, "\n".join(sorted(old | new)))  # in case we are stopped halfway
    for name in sorted(new, key=lambda name: name == "index.html"):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(out / name)
    for name in old - new:
        if name.partition("/")[0] in TOP_LEVEL and ".." not in name:
            with suppress(OSError):
                (out / name).unlink()
                os.removedirs((out / name).parent)
    write_text(manifest, "\n".join(sorted(new)))
