"""Sweeps from Python: in a script, a notebook or a running event loop."""

import asyncio
import signal
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from anyio.from_thread import start_blocking_portal

from seatau_harness.providers.session import LOOP_OPTIONS, run_loop
from seatau_harness.scheduler.execution import RunSummary
from seatau_harness.settings.files import load_dotenv, merge_over_file
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.workflows.sweep import run_sweep

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class SweepResult:
    store: Path
    name: str
    complete: bool  # if not, the same call resumes
    reasons: tuple[str, ...]  # why it stopped early
    calls: int  # paid for by this call
    report: Path | None

    def table(self, name: str = "episodes") -> "pa.Table":
        """One of episodes, messages, calls, checks and reviews."""
        from seatau_harness.store.tables import read_tables

        return read_tables(self.store, [self.name], [name])[name]


def sweep(
    settings: SweepSettings | str | Path | None = None, *, quiet: bool = False, **overrides: Any
) -> SweepResult:
    """Run or resume a sweep, from settings, a preset's name or a TOML file, with keywords over it.

    Raises `InputError` for bad settings, and `KeyboardInterrupt` once what was in flight is saved.
    """
    run = partial(run_sweep, _settings(settings, overrides), quiet=quiet)
    if not _is_in_a_loop():
        return _result(run_loop(run))
    # A notebook's loop is busy running this very call, so the sweep gets a loop of its own.
    interrupted = threading.Event()
    with start_blocking_portal(backend_options=LOOP_OPTIONS) as portal:
        running = portal.start_task_soon(partial(run, interrupt=interrupted))
        try:
            return _result(running.result())
        except KeyboardInterrupt:
            interrupted.set()
            running.exception()  # wait while the replies in flight are saved
            raise


async def sweep_async(
    settings: SweepSettings | str | Path | None = None, *, quiet: bool = False, **overrides: Any
) -> SweepResult:
    """`sweep` on the caller's event loop. Cancelling it stops the sweep, resumably."""
    chosen = _settings(settings, overrides)
    return _result(await run_sweep(chosen, quiet=quiet, interrupt=threading.Event()))


def _settings(
    source: SweepSettings | str | Path | None, overrides: dict[str, Any]
) -> SweepSettings:
    load_dotenv()
    if isinstance(source, SweepSettings):
        return SweepSettings.parse(dict(source) | SweepSettings.spelt_as_fields(overrides))
    return SweepSettings.parse(merge_over_file(source, overrides))


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _result(summary: RunSummary) -> SweepResult:
    if summary.signal == signal.SIGINT:
        raise KeyboardInterrupt
    if summary.signal:  # the program was told to end, and we only held that up
        signal.raise_signal(summary.signal)
    settings = summary.plan.settings
    return SweepResult(
        settings.store.resolve(),
        settings.name,
        summary.complete,
        tuple(summary.reasons),
        summary.calls,
        summary.report,
    )
