"""Downloads files whose hashes are known.

A file appears under its name only when it is whole and right, and one that is already there is not
asked for again. So a download may be interrupted, repeated, or run by two processes at once.
"""

import gzip
import hashlib
import os
import re
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from rich.console import Console
from rich.progress import BarColumn, FileSizeColumn, MofNCompleteColumn, Progress
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from seatau_harness.common.errors import InputError
from seatau_harness.common.files import FILE_LIMIT

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 60
_TIMEOUT_SECONDS = 30
_AT_ONCE = 8
_CHUNK = 256 * 1024


class DownloadError(InputError):
    def __init__(self, message: str, *, passing: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.passing = passing  # worth another attempt
        self.wait = wait


class Wanted(NamedTuple):
    url: str
    path: Path
    hash: str  # SHA-256, or git's blob hash, which is shorter
    size: int | None = None


def download(files: Sequence[Wanted], title: str) -> None:
    """Raises DownloadError for the first file that cannot be had."""
    if not (missing := [file for file in files if not _is_right(file.path, file.hash)]):
        return
    if os.environ.get("SEATAU_OFFLINE", "0") not in ("", "0"):
        raise DownloadError("SEATAU_OFFLINE is set")
    size = missing[0].size if len(missing) == 1 else None
    columns = (
        "{task.description}",
        BarColumn(),
        FileSizeColumn() if size else MofNCompleteColumn(),
    )
    stop = threading.Event()
    with (
        Progress(*columns, console=Console(stderr=True)) as progress,
        ThreadPoolExecutor(_AT_ONCE) as pool,
    ):
        bar = progress.add_task(title, total=size or len(missing))

        def received(count: int) -> None:
            if size:
                progress.update(bar, completed=count)

        try:
            for done in as_completed(pool.submit(_persist, f, received, stop) for f in missing):
                done.result()
                progress.advance(bar, 0 if size else 1)
        finally:
            stop.set()


def _is_right(path: Path, expected: str) -> bool:
    try:
        with path.open("rb") as file:
            header = b"blob %d\0" % os.fstat(file.fileno()).st_size
            is_blob = len(expected) == 40
            digest = hashlib.sha1(header, usedforsecurity=False) if is_blob else hashlib.sha256()
            return hashlib.file_digest(file, lambda: digest).hexdigest() == expected
    except OSError:
        return False


def _persist(file: Wanted, received: Callable[[int], None], stop: threading.Event) -> None:
    backoff = wait_random_exponential(FIRST_WAIT_SECONDS)

    def sleep(seconds: float) -> None:
        stop.wait(seconds)

    retrying = Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, DownloadError) and error.passing),
        stop=stop_after_attempt(ATTEMPTS),
        wait=lambda state: (
            backoff(state) + getattr(state.outcome and state.outcome.exception(), "wait", 0)
        ),
        sleep=sleep,
        reraise=True,
    )
    retrying(_attempt, file, received, stop)


def _attempt(file: Wanted, received: Callable[[int], None], stop: threading.Event) -> None:
    if stop.is_set():
        return
    partial = file.path.with_name(f".{file.path.name}.{os.urandom(6).hex()}")
    try:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as output:
                for chunk in _chunks(file.url):
                    output.write(chunk)
                    received(output.tell())
                    if stop.is_set():
                        return
                    if output.tell() > (file.size or FILE_LIMIT):
                        raise DownloadError(f"{file.url} is larger than it should be")
            if not _is_right(partial, file.hash):
                raise DownloadError(f"{file.url} has the wrong checksum", passing=True)
            partial.replace(file.path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise DownloadError(
            f"cannot write in {file.path.parent} ({error.strerror}); SEATAU_CACHE moves the cache"
        ) from None


def _chunks(url: str) -> Iterator[bytes]:
    if not re.match("https?://[^/@]+/", url):  # never shown: it may hold a password
        raise DownloadError("the address should start with http:// or https://, and name no user")
    try:
        request = Request(url, headers={"Accept-Encoding": "gzip", "User-Agent": "seatau-harness"})
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            zipped = response.headers.get("Content-Encoding") == "gzip"
            body = gzip.GzipFile(fileobj=response) if zipped else response
            while chunk := body.read(_CHUNK):
                yield chunk
    except HTTPError as error:
        with error:
            asked = error.headers.get("Retry-After", "")
        raise DownloadError(
            f"{url} answers {error.code} {error.reason}",
            passing=error.code in (408, 429) or error.code >= 500,
            wait=min(int(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0,
        ) from None
    except (OSError, HTTPException, EOFError, ValueError, zlib.error) as error:
        reason = error.reason if isinstance(error, URLError) else error
        raise DownloadError(f"cannot get {url} ({reason})", passing=True) from None
