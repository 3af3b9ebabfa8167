import time
from typing import Annotated, Any

from pydantic import Field

from seatau_harness.cli.status import DONE, GATE_FAILED
from seatau_harness.common.process import importing
from seatau_harness.settings.base import Positional
from seatau_harness.settings.files import merge_over_file
from seatau_harness.settings.sweep import SweepSettings


class SweepOptions(SweepSettings):
    preset: Annotated[str | None, Positional] = Field(
        None, exclude=True, description="demo, paper or a TOML file. Flags beat it"
    )


Options = SweepOptions


def load(flags: dict[str, Any]) -> SweepSettings:
    source = flags.pop("preset", None)
    return SweepSettings.parse(merge_over_file(source, flags), source or "")


def run(options: SweepSettings) -> int:
    started = time.monotonic()
    with importing():
        from seatau_harness.cli.ending import conclude
        from seatau_harness.common.terminal import say
        from seatau_harness.jobs.call_session import run_loop
        from seatau_harness.workflows.sweep import run_sweep

    ending = run_loop(lambda: run_sweep(options, started=started))
    if options.dry_run:
        return DONE
    from seatau_harness.analysis.gate import gate_of

    if gate := gate_of(options):
        say(*gate.lines)
    status = conclude(ending.reasons, ending.signal, ending.complete)
    return GATE_FAILED if status == DONE and gate and not gate.is_passed else status
