"""Puts an own agent's episodes, and duplex calls, through the policy of a model's requests.

An attempt is a whole episode, since the agent's state is its own. A crash, a silence or an apology
is held, with the rows that would score it. It counts once a later move of another episode has
led to a proper end. If none is live, the health check is an episode that is played and discarded.
"""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count, cycle

import anyio

from seatau_harness.agents.faults import APOLOGY, OWN, REFUSED, SILENCE, UNAVAILABLE, is_held
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.providers.admission.rate_limiter import Stopped
from seatau_harness.providers.policy.decide import Blame, History, Stop
from seatau_harness.providers.policy.health import STREAK, BadResponse
from seatau_harness.providers.policy.loop import obey
from seatau_harness.providers.responses.failures import Failure, Kind
from seatau_harness.scheduler.allowance import Allowance
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.planning.roles import AgentSpec
from seatau_harness.scheduler.registration import PENDING, Statuses, job_for
from seatau_harness.scheduler.runner import HEALTH_CHECK, Job, Result, RunJob
from seatau_harness.scheduler.switchboard import Switchboard
from seatau_harness.store.rows import starts_row
from seatau_harness.store.schema import Planned

KINDS: Mapping[str, Kind] = {UNAVAILABLE: "retry", REFUSED: "stop", **dict.fromkeys(OWN, "crash")}
SAMPLES = 40  # episodes from all over the plan, that are tried while none has worked


def refereed(run_job: RunJob, plan: Plan, session: CallSession, statuses: Statuses) -> RunJob:
    """Return `run_job`, with a referee for each own agent and each agent on duplex calls."""
    if not any(one.agent.is_outside or one.user.channel == DUPLEX for one in plan.conditions):
        return run_job
    allowance, referees = Allowance(session), dict[str, Referee]()

    def is_refereed(episode: Planned) -> bool:
        return episode.channel == DUPLEX or plan.roles.agents[episode.agent_label].is_outside

    async def run(job: Job) -> Result:
        agent = plan.roles.agents[job.episode.agent_label]
        if job.transcript or not is_refereed(job.episode):
            return await run_job(job)
        if agent.label not in referees:
            own = [one for one in plan.asked if one.agent_label == agent.label and is_refereed(one)]
            referees[agent.label] = Referee(agent, own, statuses, session, run_job, allowance)
        history, delay = History(agent.route.max_retries), plan.settings.retry_delay
        return await obey(_Episode(referees[agent.label], job), history, delay)

    return run


class Referee:
    """Plays one own agent's attempts, and keeps the record by which their faults are judged."""

    def __init__(
        self,
        agent: AgentSpec,
        episodes: list[Planned],
        statuses: Statuses,
        session: CallSession,
        run_job: RunJob,
        allowance: Allowance,
    ) -> None:
        self.agent, self.session = agent, session
        route = agent.route if agent.is_outside else agent.line_route
        self.health = session.coordinator.health_of(route.name)
        if not agent.is_outside:
            run_job = Switchboard(route, session, run_job, self._start_over).run
        passed = (one for one in episodes if statuses.get(one.episode_id, PENDING)[1])
        self.health.check = next(passed, None)
        samples = episodes[:: -len(episodes) // SAMPLES]
        self.samples, self._untried, self._search = cycle(samples), iter(samples), anyio.Lock()
        self._run_job, self._allowance = run_job, allowance
        self._tickets, self._live, self._ended = count(), 0, anyio.Event()
        self._worked_at = self._failing_since = 0.0
        assert session.store
        self._starts = Counter(dict(session.store.query("SELECT episode_id, times FROM starts")))

    async def play(self, job: Job) -> tuple[Result, BadResponse | None]:
        """Make one attempt at an episode, and note how it went."""
        episode, is_real = job.episode, job.episode.identity != HEALTH_CHECK
        async with self._allowance.episode(self.agent.label):
            if reason := self.health.breaker.reason:
                raise Stopped(reason)
            if is_real:
                self._count_start(episode.episode_id)
            ticket = self._begin()
            self._live += is_real
            try:
                result = await self._run_job(job)
            finally:
                self._live -= is_real
                self._ended.set()
                self._ended = anyio.Event()
            bad = _bad_response(result, ticket)
            if not bad:
                self.health.forget(ticket)  # it may be recorded under a later one, or not at all
            if result.cost or not bad:
                self._allowance.learn(self.agent.label, result.cost)
        if bad:
            if not self.health.breaker.streak:
                self._failing_since = time.monotonic()
            self.health.record(ticket, bad.kind, bad.message)
        elif result.since_last_move is not None:
            # It shows that the agent worked when it was last asked to move, and no later.
            worked_at = time.monotonic() - result.since_last_move
            ends_streak = self.health.breaker.streak and worked_at > self._failing_since
            self.health.record(self._begin() if ends_streak else ticket)
            if is_real:
                self._worked_at, self.health.check = max(self._worked_at, worked_at), episode
            elif self.health.check is None:
                self.health.check = episode
        elif not is_real:  # the user has failed, so nothing can be found out
            raise Stopped(result.fault.message if result.fault else self.session.switch.reason)
        return result, bad

    async def others_get_on(self) -> bool:
        """Wait for the live episodes. True once one has moved on from here to a proper end."""
        since, breaker = time.monotonic(), self.health.breaker
        while self._live and breaker.is_closed:
            await self._ended.wait()
            if self._worked_at > since and breaker.is_closed:
                return True
        return False

    async def search_for_a_check(self) -> None:
        """Try the samples until one works, since an agent may crash in nearly all by itself."""
        async with self._search:
            while self.health.check is None and (episode := next(self._untried, None)):
                await self.try_out(episode)

    async def try_out(self, episode: Planned) -> bool:
        """Play an episode as a health check, with the user's stored replies where they fit."""
        calls = self.session.stored_calls(episode.identity)
        result, bad = await self.play(Job(replace(episode, identity=HEALTH_CHECK), 0, calls, None))
        is_silent = result.fault and result.fault.kind == SILENCE
        if bad and is_silent and self.health.check is None and self.health.breaker.streak > STREAK:
            raise Failure("stop", bad.message)  # each further try would take --agent-timeout
        return not bad

    async def with_stored_replies(self, job: Job) -> Job:
        """Return the job again, so that the user's replies are not paid for twice."""
        if self.session.writer:
            await self.session.writer.flushed()
        return job_for(self.session, job.episode, job.priority)

    async def _start_over(self, job: Job) -> Job:
        if job.episode.identity == HEALTH_CHECK:
            return job
        self._count_start(job.episode.episode_id)
        return await self.with_stored_replies(job)

    def _count_start(self, episode_id: str) -> None:
        self._starts[episode_id] += 1
        self.session.write([starts_row(episode_id, self._starts[episode_id])])

    def _begin(self) -> int:
        self.health.begin(ticket := next(self._tickets))
        return ticket


@dataclass
class _Episode:
    """One episode, as `obey` attempts it."""

    referee: Referee
    job: Job
    last: tuple[Result, BadResponse] | None = None

    async def attempt(self, history: History) -> Result:
        if self.last:
            self.job = await self.referee.with_stored_replies(self.job)
        result, bad = await self.referee.play(self.job)
        if not bad:
            return self._keep(result)
        self.last = result, bad
        raise Failure(bad.kind, bad.message)

    async def hold(self, failure: Failure, is_final: bool) -> bool:
        assert self.last
        referee, health, bad = self.referee, self.referee.health, self.last[1]
        is_crash = bad.kind == "crash"
        if is_crash and await referee.others_get_on():
            health.confirm()
            return False
        if is_crash:
            await referee.search_for_a_check()

        async def send(check: Planned | None) -> bool:
            instead = (
                next(referee.samples) if is_crash and health.check is None else self.job.episode
            )
            return await referee.try_out(check or instead)

        return await health.hold(
            bad._replace(is_final=is_final),
            send,
            may_wait=lambda: not is_crash and referee.session.coordinator.queued() > 0,
            is_its_own_check=not is_crash,
        )

    def end(self, failure: Failure, decision: Blame | Stop) -> Result:
        assert self.last
        (result, bad), referee = self.last, self.referee
        if isinstance(decision, Blame) and failure.kind == bad.kind:
            return self._keep(result)
        if bad.kind == "crash":
            referee.session.switch.stop_for_set_up(
                f"The agent {referee.agent.label} fails in all its episodes now, so its set-up is "
                f"at fault, and they have no score. {bad.message}"
            )
        else:
            referee.health.stop(bad.message)
        raise Stopped(bad.message)

    def _keep(self, result: Result) -> Result:
        self.referee.session.write(result.held_rows)
        is_apology = result.fault and result.fault.kind == APOLOGY
        return result._replace(fault=None) if is_apology else result


def _bad_response(result: Result, ticket: int) -> BadResponse | None:
    fault = result.fault
    if not (fault and is_held(fault)) or result.reward:
        return None
    return BadResponse(ticket, KINDS[fault.kind], fault.message)
