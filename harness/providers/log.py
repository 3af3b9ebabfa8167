"""The log of model calls: a line for each attempt and, at `debug`, its request and response.

Keys are blanked in the process that makes the call, so a worker sends only finished text.
"""

import base64
import json
import logging
import re
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from yarl import URL

from seatau_harness.common.errors import InputError
from seatau_harness.common.secrets import BLANK, LOGIN, SHORTEST_SECRET, looks_like_a_secret
from seatau_harness.common.text import printable
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route
from seatau_harness.settings.calls import CallSettings

LOGGER = logging.getLogger("seatau_harness")
LOGGER.addHandler(logging.NullHandler())  # or Python would print the warnings unasked
FORMAT = "%(asctime)s %(levelname)s %(message)s"
# Any other header of a request may be a login, whatever its name.
_HARMLESS = re.compile("content-type|accept|user-agent|anthropic-(version|beta)", re.IGNORECASE)
_WAV = re.compile("RIFF.{1,4}WAVE.*", re.DOTALL)


class CallLog(NamedTuple):
    level: int
    emit: Callable[[int, str], None]


class AttemptLog:
    """The records of one attempt. They share its ticket's number, since attempts overlap."""

    def __init__(self, log: CallLog, ticket: int, route: Route) -> None:
        self.shows_bodies = log.level <= logging.DEBUG
        self._log, self._ticket, self._route = log, ticket, route
        self._secrets, self._started = route.secrets, time.monotonic()

    def sent(self, url: URL, headers: Mapping[str, str], body: str) -> None:
        self._secrets += tuple(logins_of(url, headers))
        address = url.with_user(None).with_query(None)
        query = "&".join(f"{name}={BLANK}" for name in url.query)
        shown = {
            name: text if _HARMLESS.fullmatch(name) else BLANK for name, text in headers.items()
        }
        self._exchange(f"sent POST {address}{'?' if query else ''}{query}", shown, body)

    def received(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        shown = {name: BLANK if _is_login(name) else text for name, text in headers.items()}
        is_audio = headers.get("content-type", "").startswith("audio/")
        text = "[audio]" if is_audio else body.decode(errors="replace")
        self._exchange(f"received HTTP {status}", shown, text)

    def through_litellm(self, event: str, content: Any) -> None:
        """For providers whose HTTP LiteLLM does itself, this is all that we can see."""
        self._exchange(event, {}, json.dumps(content, ensure_ascii=False, default=str))

    def answered(self, answer: Answer) -> None:
        if self._log.level <= logging.INFO:
            usage, event = answer.usage, f"answered in {answer.seconds:.3f} s"
            if usage.prompt_tokens is not None and usage.completion_tokens is not None:
                event += f", {usage.prompt_tokens} tokens in and {usage.completion_tokens} out"
            self._write(logging.INFO, f"{event}. {answer.fault.message}" if answer.fault else event)

    def failed(self, failure: Failure) -> None:
        level = logging.ERROR if failure.kind in ("stop", "stop_model") else logging.WARNING
        seconds = time.monotonic() - self._started
        self._write(level, f"failed in {seconds:.3f} s ({failure.kind}): {failure.message}")

    def abandoned(self) -> None:
        self._write(logging.WARNING, f"abandoned after {time.monotonic() - self._started:.3f} s")

    def _exchange(self, event: str, headers: Mapping[str, str], body: str) -> None:
        lines = [
            event,
            *(f"{name}: {text}" for name, text in headers.items()),
            _WAV.sub("[audio]", body),
        ]
        self._write(logging.DEBUG, "\n".join(lines))

    def _write(self, level: int, event: str) -> None:
        if level < self._log.level:
            return
        route = self._route
        text = f"call {self._ticket} {route.role} {route.model} at {route.host}: {event}"
        spellings = {spelling for secret in self._secrets for spelling in _spellings(secret)}
        for spelling in sorted(spellings, key=len, reverse=True):
            text = text.replace(spelling, BLANK)
        # Indented, so that a line of a body cannot pass for a record.
        self._log.emit(level, printable(text).replace("\n", "\n  "))


def _is_login(header: str) -> bool:
    return bool(LOGIN.search(header)) and "ratelimit" not in header.lower()  # which counts tokens


def logins_of(url: URL, headers: Mapping[str, str]) -> Iterator[str]:
    """The secrets in a request, including those that its route does not know, such as OAuth's."""
    if url.user or url.password:
        yield base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
    for name, text in (*url.query.items(), *headers.items()):
        word = text.rpartition(" ")[2]  # without `Bearer`
        is_secret = _is_login(name) or (looks_like_a_secret(word) and not _HARMLESS.fullmatch(name))
        if is_secret and len(word) >= SHORTEST_SECRET:
            yield word


def _spellings(secret: str) -> tuple[str, ...]:
    """A server may echo a key inside JSON or a URL."""
    escaped = json.dumps(secret)[1:-1]
    return secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="", errors="replace")


class _StandardError(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # the dashboard replaces it, to keep what is printed above itself
        super().emit(record)


class _File(logging.FileHandler):
    def __init__(self, path: Path, notify: Callable[[str], None]) -> None:
        super().__init__(path, encoding="utf-8")
        self._notify = notify

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk ends the log, with one notice, and the work goes on."""
        self.setLevel(logging.CRITICAL)
        self._notify(f"Cannot write the log {self.baseFilename} any more: {sys.exception()}")


@contextmanager
def open_log(
    settings: CallSettings, store: Path | None, notify: Callable[[str], None]
) -> Iterator[CallLog]:
    """The log that the settings ask for. If they ask for none, the program's logging decides."""
    path = settings.log_file
    if not (path or settings.log_level):
        yield CallLog(LOGGER.getEffectiveLevel(), LOGGER.log)
        return
    try:
        if path and store and path.resolve() == store.resolve():
            raise InputError(f"The log cannot be written to {path}: that file is the store.")
        handler = _File(path, notify) if path else _StandardError()
    except OSError as error:
        raise InputError(f"Cannot write the log {path}: {error.strerror or error}.") from None
    handler.setFormatter(logging.Formatter(FORMAT))
    # Not from `getLogger`, so that neither the program's logging nor another session's is changed.
    logger = logging.Logger(LOGGER.name, (settings.log_level or "debug").upper())
    logger.addHandler(handler)
    try:
        yield CallLog(logger.level, logger.log)
    finally:
        with suppress(OSError):  # `handleError` has reported it
            handler.close()
