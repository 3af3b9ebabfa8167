"""A pass over stored episodes, as `score` and `review` make: one session for each sweep."""

import signal
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import sub
from pathlib import Path
from typing import Protocol, TypeVar

import anyio

from seatau_harness.common.errors import InputError
from seatau_harness.common.text import printable
from seatau_harness.common.wording import counted
from seatau_harness.jobs.call_session import CallSession, open_session, within_file_limit
from seatau_harness.providers.routing.routes import Route
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.models import DEFAULT_JUDGE, Model
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent, Sweep

T = TypeVar("T")

FIRST_NOTICE_SECONDS, NOTICE_SECONDS = 5.0, 30.0


@dataclass
class PassSummary:
    complete: bool = True
    lines: list[str] = field(default_factory=list)  # safe to print
    reasons: list[str] = field(default_factory=list)  # why it stopped early
    received: signal.Signals | None = None

    def say(self, *lines: str) -> None:
        self.lines += map(printable, lines)


def judge_of(sweep: Sweep) -> Model:
    """An imported file names no judge. No sweep's endpoint is stored."""
    return Model(model=sweep.judge.get("model", DEFAULT_JUDGE), args=sweep.judge.get("args", {}))


class Work(Protocol):
    sweep: Sweep
    episodes: Sequence[StoredEpisode]

    async def run(self, session: CallSession) -> PassSummary: ...


async def each_sweep(
    works: Sequence[Work], settings: CallSettings, store: Path | None
) -> PassSummary:
    """Each sweep is claimed, and pays, in its turn. With no store nothing is written."""
    started, whole = time.monotonic(), PassSummary()
    settings = within_file_limit(settings) if store and works else settings
    for work in works:
        if whole.received:
            whole.complete = False
            break
        opened = open_session(settings, store=store, name=work.sweep.name, started=started)
        async with opened as session:
            if session.store:
                _refuse_changed(session.store, work)
            part = await work.run(session)
        whole.complete &= part.complete
        whole.lines += ["", *part.lines] if whole.lines else part.lines
        whole.reasons += [reason for reason in session.reasons if reason not in whole.reasons]
        whole.received = session.signal
    return whole if works else PassSummary(lines=["No episode matches."])


def _refuse_changed(store: Store, work: Work) -> None:
    """The episodes were read before their sweep was claimed, and `redo` may have come between."""
    now = set(store.of_sweep(work.sweep.name, "e.episode_id, e.identity"))
    if any((one.episode_id, one.identity) not in now for one in work.episodes):
        raise InputError(f"{work.sweep.name!r} has changed meanwhile. Run the command again.")


async def work_through(
    session: CallSession,
    jobs: Sequence[T],
    work: Callable[[T], Awaitable[None]],
    progress: Callable[[], str],
    model: Route | None,
) -> str:
    """Do the jobs, with a line of progress now and then. Returns what they cost, in words."""

    async def report_progress() -> None:
        await anyio.sleep(FIRST_NOTICE_SECONDS)
        while True:
            session.notices.notify(f"{progress()} so far.")
            await anyio.sleep(NOTICE_SECONDS)

    before = session.accounts.spent
    if model:
        await session.preflight({model: False})
    await session.run(jobs, work, beside=report_progress)
    paid = Spent._make(map(sub, session.accounts.spent, before))
    return f"{counted(paid.calls, 'call')}, {paid}" if paid.calls else "no model call"


def skipped(unfinished: int) -> Iterator[str]:
    if unfinished:
        yield f"Skipped {counted(unfinished, 'episode')} with no finished conversation."
