"""Where snapshots and notices go: a live screen on a terminal, else a plain line now and then."""

import os
import time
from typing import Any, Self

from rich.console import Console
from rich.live import Live

from seatau_harness.common.terminal import plain
from seatau_harness.dashboard.screen import Screen, plain_line
from seatau_harness.scheduler.snapshot import Snapshot

FIRST_LINE_SECONDS, LINE_SECONDS = 5.0, 30.0


class LastingConsole(Console):
    """A sweep outlives its reader: `| head`, or a terminal that has hung up."""

    def on_broken_pipe(self) -> None:
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())

    def __exit__(self, *details: Any) -> None:
        try:
            super().__exit__(*details)  # which is where rich writes
        except OSError:
            self.on_broken_pipe()


class Display:
    def __init__(self, console: Console) -> None:
        self.console = console
        self._live: Live | None = None
        self._next_line = time.monotonic() + FIRST_LINE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def notify(self, message: str) -> None:
        self.console.print(plain(message, "yellow"), soft_wrap=True)

    def show(self, now: Snapshot) -> None:
        if self._live:
            self._live.update(Screen(now), refresh=True)
        elif self.console.is_interactive or self.console.is_jupyter:
            self._live = Live(Screen(now), console=self.console, auto_refresh=False, transient=True)
            self._live.start(refresh=True)
        elif time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + LINE_SECONDS
            self.console.print(plain(plain_line(now)), soft_wrap=True)
