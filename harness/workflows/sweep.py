"""A sweep as its user sees it: the dry run or the dashboard, the closing table, the report."""

import threading

from seatau_harness.common.wording import counted
from seatau_harness.dashboard.display import Display, LastingConsole
from seatau_harness.dashboard.screen import one_line
from seatau_harness.dashboard.summary import print_summary
from seatau_harness.scheduler.execution import RunSummary, plan_sweep, run_plan
from seatau_harness.scheduler.roles import idle_settings
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.store import Store

MOST_FAULTS_SHOWN = 5


async def run_sweep(
    settings: SweepSettings,
    *,
    quiet: bool = False,
    interrupt: threading.Event | None = None,
    started: float | None = None,
) -> RunSummary:
    """With an `interrupt`, that stops the sweep as Ctrl-C would, and signals are left alone."""
    console = LastingConsole(highlight=False, quiet=quiet)
    display = Display(LastingConsole(stderr=True, highlight=False, quiet=quiet))
    plan = plan_sweep(settings)
    for notice in idle_settings(settings, plan.roles):
        display.notify(notice)
    if settings.dry_run:
        from seatau_harness.dashboard.forecast import print_forecast
        from seatau_harness.scheduler.estimate import estimate

        print_forecast(console, plan, estimate(plan))
        return RunSummary(plan)

    def say(line: str, style: str = "") -> None:
        console.print(one_line(line, style), soft_wrap=True)

    ending = await run_plan(plan, display, interrupt=interrupt, started=started)
    if ending.has_news or not ending.reasons:
        with Store(settings.store) as store:
            print_summary(console, store, store.sweeps([settings.name])[0])
    reused = f", and reused {ending.reused:,} replies that other sweeps paid for" * bool(
        ending.reused
    )
    say(f"This run made {counted(ending.calls, 'call')}{reused}.")
    for text, count in ending.faults.most_common(MOST_FAULTS_SHOWN):
        say(f"{counted(count, 'episode')}: {text}", "yellow")
    for note in ending.notes:
        say(note)
    # Whoever stops a sweep, or gives it a time limit, wants it to end now.
    if settings.report and ending.has_news and not (ending.signal or ending.is_out_of_time):
        from seatau_harness.analysis.report import default_folder, write_report

        names = [settings.name]
        folder = default_folder(settings.store, names)
        ending.report = write_report(settings.store, names, folder, pack=plan.pack)
        say(f"Report: {ending.report}")
    return ending
