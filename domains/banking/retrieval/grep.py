"""Counts a model's pattern in every document, in another process.

Python's `re` can take years over one pattern, and holds the interpreter's lock meanwhile, so a
thread would not protect the event loop. The limit is on CPU time, so load does not change it.
"""

import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from seatau_harness.common.jsontext import decode, encode
from seatau_harness.domains.services import ServiceError
from seatau_harness.domains.tool import ToolError

SECONDS = 5.0
_PROGRAM = Path(__file__).with_name("grep_process.py")

_Process = subprocess.Popen[bytes]


class Grep:
    """Safe to use from several threads. Each that does so at one time gets a process."""

    def __init__(self, texts: Sequence[str], case_sensitive: bool) -> None:
        self._texts, self._case_sensitive = texts, case_sensitive
        self._idle: dict[int, list[_Process]] = {}  # by our own id: a fork must not share pipes
        weakref.finalize(self, _end_all, self._idle)

    def counts(self, pattern: str) -> list[int] | ToolError:
        """The matches in each text, or the error to give the model. Blocks."""
        idle = self._idle.setdefault(os.getpid(), [])
        try:
            process, opening = idle.pop(), []
        except IndexError:
            process, opening = _start(), [[self._texts, self._case_sensitive, SECONDS]]
        answer = _exchange(process, *opening, pattern)
        if answer.endswith(b"\n"):
            idle.append(process)
            result: list[int] | str = decode(answer)
            return ToolError(result) if isinstance(result, str) else result
        if (status := _end(process)) != -signal.SIGPROF:
            raise ServiceError(f"The process that runs grep ended with the status {status}.")
        return ToolError(f"The search took longer than {SECONDS:g} seconds. Simplify the pattern.")


def _start() -> _Process:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-W", "ignore", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the sweep, which then finishes what it can
    )


def _exchange(process: _Process, *messages: Any) -> bytes:
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        process.stdin.write(b"".join(encode(message) + b"\n" for message in messages))
        process.stdin.flush()
    return process.stdout.readline()


def _end(process: _Process) -> int:
    process.kill()
    process.communicate()
    return process.returncode


def _end_all(idle: dict[int, list[_Process]]) -> None:
    for process in idle.pop(os.getpid(), ()):
        _end(process)
