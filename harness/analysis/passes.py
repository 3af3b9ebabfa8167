"""What `score` and `review` share: one session for each sweep, and the words for how it went."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import anyio

from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.providers.session import Session, open_session
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.records import Spent, Sweep

FIRST_NOTICE_SECONDS, NOTICE_SECONDS = 5.0, 30.0


@dataclass
class PassSummary:
    complete: bool = True
    lines: list[str] = field(default_factory=list)  # safe to print
    reasons: list[str] = field(default_factory=list)  # why it stopped early
    received: signal.Signals | None = None

    def say(self, *lines: str) -> None:
        self.lines += map(printable, lines)


class Work(Protocol):
    sweep: Sweep

    async def run(self, session: Session) -> PassSummary: ...


async def each_sweep(
    works: Sequence[Work], settings: CallSettings, store: Path | None
) -> PassSummary:
    """Each sweep is claimed, and pays, in its turn. With no store nothing is written."""
    started, whole = time.monotonic(), PassSummary()
    for work in works:
        if whole.received:
            whole.complete = False
            break
        opened = open_session(settings, store=store, name=work.sweep.name, started=started)
        async with opened as session:
            part = await work.run(session)
        whole.complete &= part.complete
        whole.lines += ["", *part.lines] if whole.lines else part.lines
        whole.reasons += [reason for reason in session.reasons if reason not in whole.reasons]
        whole.received = session.signal
    return whole if works else PassSummary(lines=["No episode matches."])


async def report_progress(session: Session, progress: Callable[[], str]) -> None:
    await anyio.sleep(FIRST_NOTICE_SECONDS)
    while True:
        session.coordinator.notify(f"{progress()} so far.")
        await anyio.sleep(NOTICE_SECONDS)


def spent_since(before: Spent, session: Session) -> Spent:
    return Spent._make(
        now - then for now, then in zip(session.coordinator.spent, before, strict=True)
    )


def calls_made(paid: Spent) -> str:
    return f"{counted(paid.calls, 'call')}, {paid}" if paid.calls else "no model call"


def skipped(unfinished: int) -> Iterator[str]:
    if unfinished:
        yield f"Skipped {counted(unfinished, 'episode')} with no finished conversation."
