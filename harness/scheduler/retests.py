"""Playing episodes again as evidence about a host, a moment or a run. No retest is ever scored.

Its outcome decides about all the episodes that met it together. So it gives no single
episode another draw, and an agent's own faults stay as they fell.
"""

import os
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace

from seatau_harness.agents.preflight import admit_agents
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.metrics.stats.outliers import ZERO, Observation, Outlier, Symptom
from seatau_harness.metrics.stats.passk import is_pass
from seatau_harness.metrics.stats.suspects import Suspect
from seatau_harness.providers.routing.routes import Route
from seatau_harness.results.symptoms import symptoms_of, texts_of
from seatau_harness.scheduler.allowance import Allowance
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.registration import routes_for
from seatau_harness.scheduler.runner import HEALTH_CHECK, Job, RunJob
from seatau_harness.scheduler.switchboard import Switchboard
from seatau_harness.scoring.episode import Judge, score_episode
from seatau_harness.store.rows import unpack_messages
from seatau_harness.store.schema import Planned

Runners = Callable[[list[Route]], AbstractAsyncContextManager[RunJob]]
AT_ONCE = 8  # since the first few often settle it
MOST_A_SIDE = 140  # a change of 5 points then shows in seven of them


class Untested(Exception):
    """A retest could not be played to its end."""


class Retester:
    def __init__(self, plan: Plan, session: CallSession, runners: Runners) -> None:
        self._plan, self._session, self._runners = plan, session, runners

    def is_simulated(self, label: str) -> bool:
        """Return whether this contestant's episodes meet no server, and so no bad moment."""
        roles = self._plan.roles
        speakers = roles.agents[label].route, *roles.users.values()
        return all(route.provider == SCRIPTED for route in speakers)

    async def confirms(self, suspect: Suspect) -> bool:
        """Return whether the symptom is the suspect's: it is gone, or others have it now."""
        symptom = suspect.outlier.symptom
        before = [one for one in suspect.outlier.others if one.began < suspect.hits[0].began]
        earlier = before[-AT_ONCE:] if suspect.is_recent else []
        async with self._bench([*suspect.hits, *earlier], suspect.outlier.host) as bench:

            async def is_gone() -> bool:
                for _ in range(suspect.rounds):
                    if any(await bench.shown(suspect.hits, symptom)):
                        return False
                return True

            if await is_gone():
                return True
            if not earlier:
                return False
            # It may have lasted into the retests.
            return suspect.has_spread(await bench.shown(earlier, symptom)) or await is_gone()

    async def reproduces(self, outlier: Outlier, *, exactly: bool) -> bool:
        """Return whether both sides do as before, when they are played at the same time.

        Then the difference lies in the episodes. If the agent or a server has changed, at least as
        large a share of one side has to turn as the sides differ by. Unless `exactly`, a quarter of
        that may turn by chance.
        """
        symptom, sides = outlier.symptom, (outlier.group, outlier.others)
        rates = [sum(one.shows(symptom) for one in side) / max(len(side), 1) for side in sides]
        samples = [random.sample(side, min(len(side), MOST_A_SIDE)) for side in sides]
        async with self._bench(
            [one for sample in samples for one in sample], outlier.host
        ) as bench:
            for sample in samples:
                spare = 0 if exactly else abs(rates[1] - rates[0]) / 4 * len(sample)
                for start in range(0, len(sample), AT_ONCE):
                    some = sample[start : start + AT_ONCE]
                    shown = await bench.shown(some, symptom, only_if_failed=True)
                    spare -= sum(o.shows(symptom) != s for o, s in zip(some, shown, strict=True))
                    if spare < 0:
                        return False
        return True

    @asynccontextmanager
    async def _bench(
        self, outcomes: Sequence[Observation], avoided: str | None
    ) -> AsyncIterator["_Bench"]:
        plan, session, ids = self._plan, self._session, {one.episode_id for one in outcomes}
        assert session.store
        stored = session.store.plans(session.name)
        episodes = [one for one in stored if one.episode_id in ids and one.cell in plan.cells]
        if len(episodes) < len(ids):
            raise Untested("This run does not have their cells.")
        agents = [plan.roles.agents[label] for label in {one.agent_label for one in episodes}]
        outside = [agent.route for agent in agents if agent.is_outside]
        routes = [*routes_for(plan, episodes, {}), *plan.roles.service_routes]
        if error := next(filter(None, (r.configuration_error for r in routes + outside)), None):
            raise Untested(error)
        session.add(routes)
        await admit_agents(session, outside, plan.settings)
        if calls := [one for one in episodes if one.channel == DUPLEX]:
            from seatau_harness.scheduler.planning.duplex import admit_realtime_agents

            await admit_realtime_agents(session, plan.roles, plan.cells, calls)
        async with self._runners(routes) as run_job:
            yield _Bench(plan, session, run_job, episodes, avoided)


class _Bench:
    """Plays some episodes afresh, and keeps nothing of them but their cost."""

    def __init__(
        self,
        plan: Plan,
        session: CallSession,
        run_job: RunJob,
        episodes: list[Planned],
        avoided: str | None,
    ) -> None:
        self._plan, self._session, self._run_job = plan, session, run_job
        self._episodes = {one.episode_id: one for one in episodes}
        self._avoided = avoided  # a host
        self._allowance = Allowance(session)
        self._switchboards = {
            label: Switchboard(plan.roles.agents[label].line_route, session, run_job)
            for label in {one.agent_label for one in episodes if one.channel == DUPLEX}
        }

    async def shown(
        self, outcomes: Sequence[Observation], symptom: Symptom, *, only_if_failed: bool = False
    ) -> list[bool]:
        """Return whether each episode has the symptom now. A reply may count only if it fails."""
        session, found = self._session, dict[str, bool | None]()
        # A router keeps all the calls of one identity on one host.
        owners = {one.episode_id: f"{HEALTH_CHECK} {os.urandom(8).hex()}" for one in outcomes}

        async def work(one: Observation) -> None:
            episode = replace(self._episodes[one.episode_id], identity=owners[one.episode_id])
            found[one.episode_id] = await self._shows(episode, symptom, only_if_failed)

        await session.run(outcomes, work)
        shown = [found.get(one.episode_id) for one in outcomes]
        if None in shown:
            raise Untested(" ".join(session.reasons) or "An episode came to no end.")
        if self._avoided and session.writer:
            await session.writer.flushed()
            calls = (call for owner in owners.values() for call in session.stored_calls(owner))
            if any(call.host == self._avoided for call in calls):
                raise Untested(f"The router still sends calls to {self._avoided}.")
        return list(map(bool, shown))

    async def _shows(self, episode: Planned, symptom: Symptom, only_if_failed: bool) -> bool | None:
        plan, job = self._plan, Job(episode, 0, [], None)
        if plan.roles.agents[episode.agent_label].is_outside:
            async with self._allowance.episode(episode.agent_label):
                result = await self._run_job(job)
                self._allowance.learn(episode.agent_label, result.cost)
        elif episode.channel == DUPLEX:
            result = await self._switchboards[episode.agent_label].run(job)
        else:
            result = await self._run_job(job)
        rows = (row for row in result.held_rows if row.table == "transcripts")
        played = next((dict(zip(row.columns, row.values, strict=True)) for row in rows), None)
        if not played or not played["termination_reason"]:
            return None
        messages = unpack_messages(played["body"])
        fault = played["fault"] if played["fault_role"] == "agent" else None
        texts = texts_of(messages)
        if symptom not in (*texts, *symptoms_of(messages, texts, fault, has_failed=True)):
            return False
        if symptom != ZERO and not (only_if_failed and isinstance(symptom, int)):
            return True
        cell, route = plan.cells[episode.cell], plan.roles.judge
        ask = self._session.journal(HEALTH_CHECK).asker(route)
        judge = None if plan.settings.defer_judge else Judge(route.model, ask)
        task, termination = cell.task(episode.task_id), played["termination_reason"]
        score = await score_episode(cell, task, messages, termination, judge=judge)
        return None if score.reward is None else not is_pass(score.reward)
