"""Downloads files whose hashes are known.

A file appears under its name only when it is whole and right, and one that is already there is not
asked for again. So a download may be interrupted, repeated, or run by two processes at once.
"""

import hashlib
import os
import re
import ssl
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.request import getproxies, proxy_bypass

import httpx
from rich.console import Console
from rich.progress import BarColumn, FileSizeColumn, MofNCompleteColumn, Progress
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from seatau_harness.common.atomic import scratch_beside
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import FILE_LIMIT

ATTEMPTS = 4
FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 60
_TIMEOUT_SECONDS = 30
_AT_ONCE = 8
_CHUNK = 256 * 1024
_system_certificates = cache(ssl.create_default_context)


class DownloadError(InputError):
    def __init__(self, message: str, *, passing: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.passing = passing  # worth another attempt
        self.wait = wait


class Wanted(NamedTuple):
    url: str
    path: Path
    hash: str | None  # SHA-256, or git's shorter blob hash. With None, the caller checks the file
    size: int | None = None
    limit: int = FILE_LIMIT  # for a file of unknown size


def download(files: Sequence[Wanted], title: str) -> None:
    """Raises DownloadError for the first file that cannot be had."""
    if not (missing := [file for file in files if not _is_right(file.path, file.hash)]):
        return
    if os.environ.get("SEATAU_OFFLINE", "0") not in ("", "0"):
        raise DownloadError("SEATAU_OFFLINE is set")
    is_single = len(missing) == 1
    columns = (
        "{task.description}",
        BarColumn(),
        FileSizeColumn() if is_single else MofNCompleteColumn(),
    )
    stop = threading.Event()
    with (
        Progress(*columns, console=Console(stderr=True)) as progress,
        ThreadPoolExecutor(_AT_ONCE) as pool,
    ):
        bar = progress.add_task(title, total=missing[0].size if is_single else len(missing))

        def received(count: int) -> None:
            if is_single:
                progress.update(bar, completed=count)

        try:
            for done in as_completed(pool.submit(_persist, f, received, stop) for f in missing):
                done.result()
                progress.advance(bar, 0 if is_single else 1)
        finally:
            stop.set()


def _is_right(path: Path, expected: str | None) -> bool:
    if expected is None:
        return False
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
    try:
        with scratch_beside(file.path) as scratch:
            with scratch.open("wb") as output:
                for chunk in _chunks(file.url):
                    output.write(chunk)
                    received(output.tell())
                    if stop.is_set():
                        return
                    if output.tell() > (file.size or file.limit):
                        raise DownloadError(f"{file.url} is larger than it should be")
            if file.hash and not _is_right(scratch, file.hash):
                raise DownloadError(f"{file.url} has the wrong checksum", passing=True)
            scratch.replace(file.path)
    except OSError as error:
        raise DownloadError(
            f"cannot write in {file.path.parent} ({error.strerror}); SEATAU_CACHE moves the cache"
        ) from None


def _chunks(url: str) -> Iterator[bytes]:
    if not re.match("https?://[^/@]+/", url):  # never shown: it may hold a password
        raise DownloadError("the address should start with http:// or https://, and name no user")
    try:
        with httpx.stream(
            "GET",
            url,
            headers={"User-Agent": "seatau-harness"},
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=True,
            verify=_system_certificates(),
            proxy=_proxy(httpx.URL(url)),
            trust_env=False,
        ) as response:
            yield from response.raise_for_status().iter_bytes(_CHUNK)
    except httpx.HTTPStatusError as error:
        status, asked = error.response.status_code, error.response.headers.get("Retry-After", "")
        raise DownloadError(
            f"{url} answers {status} {error.response.reason_phrase}",
            passing=status in (408, 429) or status >= 500,
            wait=min(int(asked), _LONGEST_WAIT_SECONDS) if asked.isdecimal() else 0,
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:
        raise DownloadError(f"cannot get {url} ({error})", passing=True) from None


def _proxy(url: httpx.URL) -> str | None:
    """Left to itself, httpx also reads `all_proxy`, and fails if that names a SOCKS proxy."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
