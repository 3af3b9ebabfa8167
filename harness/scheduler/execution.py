"""Running a plan: register it in the store, and work through the episodes that are left."""

import itertools
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractContextManager, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from operator import length_hint
from pathlib import Path
from signal import Signals
from typing import Any, Protocol

import anyio

from seatau_harness.agents.preflight import admit_agents
from seatau_harness.common.process import collecting_rarely, room_for
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.jobs.call_session import CallSession, open_session
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.packs.pack import STARTER
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.comparing import OutlierWatch
from seatau_harness.scheduler.lanes import Lanes
from seatau_harness.scheduler.planning.older_arguments import with_stored_arguments
from seatau_harness.scheduler.planning.openings import openings_of
from seatau_harness.scheduler.planning.parts import plan_parts
from seatau_harness.scheduler.planning.plan import Plan, count_episodes
from seatau_harness.scheduler.planning.roles import roles_of
from seatau_harness.scheduler.progress import Progress
from seatau_harness.scheduler.racing import Race
from seatau_harness.scheduler.referee import refereed
from seatau_harness.scheduler.registration import (
    PENDING,
    Statuses,
    cached_elsewhere,
    job_for,
    register,
    remaining,
    routes_for,
    with_stored_judge,
    with_stored_scoring,
)
from seatau_harness.scheduler.retests import Retester
from seatau_harness.scheduler.runner import RunJob, Runner
from seatau_harness.scheduler.schedule import Schedule
from seatau_harness.scheduler.services import prepare_services, prepare_speech
from seatau_harness.scheduler.snapshot import Snapshot
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.rows import snapshot_row
from seatau_harness.store.schema import Planned
from seatau_harness.studies.attempts import follow_redos
from seatau_harness.studies.sweep_pack import begun_edition

REFRESH_SECONDS = 1.0  # a redraw costs as much CPU as twenty model calls
REPORT_SECONDS = 60  # with less of --max-time left, the report is left to `report`
NO_DETECTOR = (
    "There is no fastText model, so languages are not scored. Get one with `seatau-harness data "
    "fetch` or name one with --lid-model; `seatau-harness score` then fills them in."
)


class Observer(AbstractContextManager[Any], Protocol):
    """Whoever follows a sweep, such as the dashboard. It is entered while episodes run."""

    def notify(self, message: str) -> None: ...

    def show(self, now: Snapshot) -> None: ...


@dataclass
class RunSummary:
    """How a run of a sweep ended."""

    plan: Plan
    complete: bool = False  # all the work that was asked for is done
    has_news: bool = False  # there are results that earlier runs did not have
    reasons: list[str] = field(default_factory=list)  # why it stopped early
    faults: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    signal: Signals | None = None
    calls: int = 0  # paid for in this run
    reused: int = 0
    is_out_of_time: bool = False
    report: Path | None = None


def plan_sweep(settings: SweepSettings) -> Plan:
    settings = with_stored_scoring(with_stored_judge(settings))
    roles = with_stored_arguments(roles_of(settings), settings)
    data = settings.data
    playing = [e for e in roles.agents.values() if not settings.only or e.label in settings.only]
    speakers = [e.route for e in playing] + [*roles.users.values()] * any(
        not e.is_solo for e in playing
    )
    if data is None and all(route.provider == SCRIPTED for route in speakers):
        data = Path(STARTER)
    if not settings.dry_run and not settings.store.exists():
        for route in speakers:  # say so before a download, not after
            route.require()
    edition = settings.edition or begun_edition(settings.store, settings.name)
    with collecting_rarely():
        pack = locate_pack(data, fetch=True, lid_model=settings.lid_model, edition=edition)
        return plan_parts(settings, pack, roles)


@asynccontextmanager
async def run_plan(
    plan: Plan,
    observer: Observer,
    *,
    interrupt: threading.Event | None = None,
    started: float | None = None,
) -> AsyncIterator[tuple[CallSession, RunSummary]]:
    """Yields once the episodes are done, so that further work can share the session's limits."""
    settings, race = plan.settings, Race(plan) if plan.settings.race else None
    path = find_detector_file(settings.lid_model)
    detector = LanguageDetector(path) if path else None
    if not settings.store.exists():  # refuse a missing key before making an empty store
        for route in *routes_for(plan, plan.asked, {}), *plan.roles.service_routes:
            route.require()
    async with open_session(
        _within_file_limit(plan, observer),
        store=settings.store,
        name=settings.name,
        signals=interrupt is None,
        notify=observer.notify,
        started=started,
    ) as session:
        session.interrupted = interrupt
        assert session.store
        before = session.store.sweep(settings.name)
        sweep, is_done = register(session.store, plan)
        session.adaptations.keep_in(sweep, before, plan.roles.routes)
        calls_before = session.accounts.spent.calls
        outliers = OutlierWatch(plan, session, sweep)
        # A reviewer's route is made ready in a round.
        if is_done and outliers.is_up_to_date and not (plan.roles.reviewer or race):
            summary = RunSummary(plan, complete=True)
        else:
            schedule = Schedule(plan, session, sweep, race)
            summary = await _run_rounds(plan, session, detector, observer, outliers, schedule)
        if summary.reused:
            session.adaptations.inherit(session.store.sweeps())
        yield session, summary
        summary.reasons, summary.signal = session.reasons, session.signal
        summary.is_out_of_time = session.seconds_left < REPORT_SECONDS
        summary.calls = session.accounts.spent.calls - calls_before


async def _run_rounds(
    plan: Plan,
    session: CallSession,
    detector: LanguageDetector | None,
    observer: Observer,
    outliers: OutlierWatch,
    schedule: Schedule,
) -> RunSummary:
    """Work until all is done and no host, moment or run stands out, or until a stop comes."""
    store, name, summary = session.store, plan.settings.name, RunSummary(plan)
    assert store
    faults: dict[str, str] = {}
    tried: set[str] = set()  # an episode that fails waits for the next run
    retester = Retester(plan, session, partial(_runners, plan, session, detector=None))
    for number in itertools.count():
        statuses = store.statuses(name)
        if number:
            follow_redos(store, name, plan.episodes)
        left = [one for one in schedule.remaining(statuses) if one.episode_id not in tried]
        if left and not detector and not number:
            observer.notify(NO_DETECTOR)
        progress = await _run_round(
            plan, session, statuses, left, detector, observer, outliers, schedule
        )
        summary.complete = not schedule.remaining(progress.statuses)
        summary.has_news |= progress.statuses != statuses
        summary.reused += progress.reused
        faults |= progress.faults
        tried |= progress.recorded
        if session.reasons and not summary.complete:
            break
        set_aside = await outliers.conclude(retester)
        summary.complete &= not outliers.is_undecided
        if not set_aside and not outliers.is_holding_back:
            break
        summary.has_news = True
        tried -= set_aside
        faults = {key: text for key, text in faults.items() if key not in set_aside}
    summary.faults.update(faults.values())
    return summary


async def _run_round(
    plan: Plan,
    session: CallSession,
    statuses: Statuses,
    left: list[Planned],
    detector: LanguageDetector | None,
    observer: Observer,
    outliers: OutlierWatch,
    schedule: Schedule,
) -> Progress:
    store, reviewer = session.store, plan.roles.reviewer
    assert store
    outliers.begin_round(has_work=bool(left))
    routes = routes_for(plan, left, statuses)
    session.add([*routes, *([reviewer] if reviewer else [])])
    playing = {e.agent_label for e in left if statuses.get(e.episode_id, PENDING)[0] != "unscored"}
    outside = [a.route for a in plan.roles.agents.values() if a.is_outside and a.label in playing]
    await admit_agents(session, outside, plan.settings)
    if calls := [one for one in left if one.channel == DUPLEX and one.agent_label in playing]:
        from seatau_harness.scheduler.planning.duplex import admit_realtime_agents

        await admit_realtime_agents(session, plan.roles, plan.cells, calls)
    cached = cached_elsewhere(store, plan) if left else set()
    if uncached := [episode for episode in left if episode.identity not in cached]:
        await session.preflight(
            routes_for(plan, uncached, statuses) | ({reviewer: False} if reviewer else {}),
            openings_of(plan, uncached, detector) if plan.settings.preflight else None,
        )

    if playing:
        await prepare_services(session, plan.roles.services)
        await prepare_speech(session, plan, left)

    progress = Progress(plan, statuses, len(left), session)
    if left and not session.switch.reason:
        await outliers.look(len(plan.asked) - len(remaining(plan, statuses)), len(left))
        async with _runners(
            plan, session, [*routes, *plan.roles.service_routes], detector
        ) as run_job:
            run_job = refereed(run_job, plan, session, statuses)
            with observer, collecting_rarely():
                rounds = schedule.rounds(left, progress)
                await _work(plan, session, rounds, run_job, progress, observer, outliers)
    session.write([snapshot_row(session.name, progress.snapshot(0).to_json())])
    return progress


async def _work(
    plan: Plan,
    session: CallSession,
    rounds: Iterable[list[Planned]],
    run_job: RunJob,
    progress: Progress,
    observer: Observer,
    outliers: OutlierWatch,
) -> None:
    coordinator, roles, priorities = session.coordinator, plan.roles, itertools.count()

    def is_played(episode: Planned) -> bool:
        return progress.statuses.get(episode.episode_id, ("pending",))[0] == "unscored"

    def is_closed(episode: Planned) -> bool:
        if outliers.holds_back(episode):
            return True
        speakers = [
            *roles.speakers(episode.agent_label, episode.user).values(),
            *roles.serving(plan.cells[episode.cell], episode.user),
        ]
        return not is_played(episode) and any(
            coordinator.why_stopped(route.name) for route in speakers
        )

    async def work(episode: Planned) -> None:
        try:
            job = job_for(session, episode, next(priorities))
            progress.record(episode, await run_job(job))
        finally:
            lanes.finished(episode)

    async def watch() -> None:
        while True:
            now = progress.snapshot(lanes.live)
            observer.show(now)
            session.write([snapshot_row(now.sweep, now.to_json())])
            await anyio.sleep(REFRESH_SECONDS)
            await outliers.look(now.scored + now.unscored + now.failed, length_hint(lanes))

    for episodes in rounds:
        lanes = Lanes(episodes, is_closed)
        await session.run(lanes, work, beside=watch)
        if session.switch.reason or outliers.is_holding_back:
            break


@asynccontextmanager
async def _runners(
    plan: Plan, session: CallSession, routes: list[Route], detector: LanguageDetector | None
) -> AsyncIterator[RunJob]:
    settings = plan.settings
    if settings.workers == 1 and not settings.ray:
        yield Runner(
            settings,
            plan.roles,
            plan.cells,
            detector,
            session.client,
            session.write,
            session.switch.stop_for_set_up,
        ).run
        return
    from seatau_harness.scheduler.workers.pool import open_pool

    async with open_pool(plan, session, routes, detector) as pool:
        yield pool.run


def _within_file_limit(plan: Plan, observer: Observer) -> SweepSettings:
    settings = plan.settings
    hosts = {route.host for route in plan.roles.routes if route.provider != SCRIPTED}
    asked = count_episodes(one for one in plan.trials if one.is_asked)
    each = -(-min(settings.max_concurrency, asked) // settings.workers)
    if not hosts or settings.ray or (room := room_for(each * len(hosts))) >= each * len(hosts):
        return settings
    concurrency = max(1, room // len(hosts)) * settings.workers
    observer.notify(
        f"The limit on open files leaves room for {concurrency:,} conversations at once, not "
        f"{settings.max_concurrency:,}. Raise it (`ulimit -Hn`, or LimitNOFILE under systemd), or "
        "spread them over more --workers."
    )
    return settings.model_copy(update={"max_concurrency": concurrency})
