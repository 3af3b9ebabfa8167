"""A sweep as its user sees it: the dry run or the dashboard, the closing table, the report."""

import threading

from seatau_harness.common.process import collecting_rarely
from seatau_harness.common.terminal import one_line
from seatau_harness.common.wording import counted
from seatau_harness.dashboard.display import Display, LastingConsole
from seatau_harness.metrics.audit.refused_actions import refused_actions
from seatau_harness.providers.routing.retirement import retirement_notice
from seatau_harness.scheduler.execution import RunSummary, plan_sweep, run_plan
from seatau_harness.scheduler.planning.roles import idle_settings
from seatau_harness.scheduler.racing import Race
from seatau_harness.scheduler.registration import routes_for
from seatau_harness.scheduler.services import idle_retrieval_settings
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.store import Store
from seatau_harness.studies.sweep_pack import edition_notices

MOST_FAULTS_SHOWN = 5
_DRAWING = threading.Lock()  # sweeps may run on several threads, and matplotlib's state is global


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
    idle = *idle_settings(settings, plan.roles), *idle_retrieval_settings(plan)
    for notice in *edition_notices(plan.pack), *idle:
        display.notify(notice)
    if not plan.pack.is_release:  # whose faults are known, and documented
        tasks = dict.fromkeys((t.condition.cell.id, t.task_id) for t in plan.trials if t.is_asked)
        played = ((plan.cells[cell], plan.cells[cell].task(task)) for cell, task in tasks)
        with collecting_rarely():
            for notice in refused_actions(played, MOST_FAULTS_SHOWN):
                display.notify(notice)
    if settings.dry_run:
        from seatau_harness.forecast.estimate import estimate
        from seatau_harness.forecast.screen import print_forecast

        for old in dict.fromkeys(map(retirement_notice, routes_for(plan, plan.asked, {}))):
            if old:
                display.notify(old)
        if settings.race:
            Race(plan)  # which refuses what cannot be raced
            display.notify("This is the whole sweep. A race plays a part of it, and at most all.")
        print_forecast(console, plan, estimate(plan))
        return RunSummary(plan)

    def say(line: str, style: str = "") -> None:
        console.print(one_line(line, style), soft_wrap=True)

    async with run_plan(plan, display, interrupt=interrupt, started=started) as (session, summary):
        if plan.roles.reviewer and not session.switch.reason:
            from seatau_harness.analysis.review import review_sweep

            calls_before = session.accounts.spent.calls
            reviews = await review_sweep(
                session, plan.roles.reviewer, settings.review_mode, plan.pack
            )
            summary.complete &= reviews.complete
            summary.has_news |= session.accounts.spent.calls > calls_before
            summary.notes += reviews.lines
    if summary.has_news or not summary.reasons:
        from seatau_harness.dashboard.closing import print_closing

        with Store(settings.store) as store:
            print_closing(console, store, store.sweeps([settings.name])[0])
    reused = f", and reused {summary.reused:,} replies that other sweeps paid for"
    say(f"This run made {counted(summary.calls, 'call')}{reused if summary.reused else ''}.")
    for text, count in summary.faults.most_common(MOST_FAULTS_SHOWN):
        say(f"{counted(count, 'episode')}: {text}", "yellow")
    for note in summary.notes:
        say(note)
    # Whoever stops a sweep, or gives it a time limit, wants it to end now.
    if settings.report and summary.has_news and not (summary.signal or summary.is_out_of_time):
        from seatau_harness.analysis.report import PAGE, default_folder, report_store

        names = [settings.name]
        folder = default_folder(settings.store, names)
        with _DRAWING:
            report_store(settings.store, names, folder, plan.pack)
        summary.report = folder / PAGE
        say(f"Report: {summary.report}")
    return summary
