"""Sweeps from Python: in a script, a notebook or a running event loop."""

import asyncio
import signal
import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seatau_harness.providers.session import run_loop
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
    chosen = _settings(settings, overrides)
    if not _is_in_a_loop():
        return _result(run_loop(lambda: run_sweep(chosen, quiet=quiet)))
    # A notebook's loop is busy running this very call, so the sweep gets a loop of its own.
    interrupted = threading.Event()
    outcome: Future[RunSummary] = Future()

    def work() -> None:
        try:
            outcome.set_result(
                run_loop(lambda: run_sweep(chosen, quiet=quiet, interrupt=interrupted))
            )
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="sweep", daemon=True).start()
    try:
        return _result(outcome.result())
    except KeyboardInterrupt:
        interrupted.set()
        outcome.exception()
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


def _result(ending: RunSummary) -> SweepResult:
    if ending.signal == signal.SIGINT:
        raise KeyboardInterrupt
    if ending.signal:  # the program was told to end, and we only held that up
        signal.raise_signal(ending.signal)
    settings = ending.plan.settings
    return SweepResult(
        settings.store.resolve(),
        settings.name,
        ending.complete,
        tuple(ending.reasons),
        ending.calls,
        ending.report,
    )
