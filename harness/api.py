"""Sweeps from Python: in a script, a notebook or a running event loop."""

import asyncio
import signal
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio

from seatau_harness.analysis.gate import gate_of
from seatau_harness.common.terminal import say
from seatau_harness.jobs.call_session import run_loop
from seatau_harness.scheduler.execution import RunSummary
from seatau_harness.settings.files import load_dotenv, merge_over_file
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.workflows.sweep import run_sweep

if TYPE_CHECKING:
    import pyarrow as pa

Source = SweepSettings | str | Path | None
Outcome = tuple[RunSummary, bool | None]  # and whether the gate was passed


@dataclass(frozen=True)
class SweepResult:
    store: Path
    name: str
    complete: bool  # if not, the same call resumes
    reasons: tuple[str, ...]  # why it stopped early
    calls: int  # paid for by this call
    report: Path | None
    passed_gate: bool | None = None  # None without `fail_under`

    def table(self, name: str = "episodes") -> "pa.Table":
        """One of episodes, messages, calls, checks and reviews."""
        from seatau_harness.results.tables.batches import read_tables

        return read_tables(self.store, [self.name], [name])[name]


def sweep(
    settings: SweepSettings | str | Path | None = None, *, quiet: bool = False, **overrides: Any
) -> SweepResult:
    """Run or resume a sweep, from settings, a preset's name or a TOML file, with keywords over it.

    Raises `InputError` for bad settings, and `KeyboardInterrupt` once what was in flight is saved.
    """
    if not _is_in_a_loop():
        return _result(*_run(settings, overrides, quiet, None))
    # A notebook's loop is busy running this very call, so the sweep gets a thread of its own.
    running, interrupted = _start(settings, overrides, quiet)
    try:
        return _result(*running.result())
    except KeyboardInterrupt:
        interrupted.set()
        running.exception()  # wait while the replies in flight are saved
        raise


async def sweep_async(
    settings: SweepSettings | str | Path | None = None, *, quiet: bool = False, **overrides: Any
) -> SweepResult:
    """`sweep` on a thread, so the caller's loop stays free. Cancelling stops it, resumably."""
    started, interrupted = _start(settings, overrides, quiet)
    running = asyncio.wrap_future(started)
    try:
        return _result(*await asyncio.shield(running))
    except asyncio.CancelledError:
        interrupted.set()
        with anyio.CancelScope(shield=True):
            await asyncio.wait([running])  # while the replies in flight are saved
        raise


def _start(
    source: Source, overrides: dict[str, Any], quiet: bool
) -> tuple["Future[Outcome]", threading.Event]:
    """The event stops the sweep as Ctrl-C would."""
    interrupted, thread = threading.Event(), ThreadPoolExecutor(1, "sweep")
    running = thread.submit(_run, source, overrides, quiet, interrupted)
    thread.shutdown(wait=False)
    return running, interrupted


def _run(
    source: Source, overrides: dict[str, Any], quiet: bool, interrupt: threading.Event | None
) -> Outcome:
    settings = _settings(source, overrides)
    summary = run_loop(partial(run_sweep, settings, quiet=quiet, interrupt=interrupt))
    if not (gate := gate_of(settings)):
        return summary, None
    if not quiet:
        say(*gate.lines)
    return summary, gate.is_passed


def _settings(source: Source, overrides: dict[str, Any]) -> SweepSettings:
    load_dotenv()
    if isinstance(source, SweepSettings):
        unnamed = {"judge_llm", "judge_llm_args"} - source.model_fields_set  # so, the sweep's
        given = {name: value for name, value in source if name not in unnamed}
        return SweepSettings.parse(given | SweepSettings.spelt_as_fields(overrides))
    return SweepSettings.parse(merge_over_file(source, overrides))


def _is_in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _result(summary: RunSummary, passed_gate: bool | None) -> SweepResult:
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
        passed_gate,
    )
