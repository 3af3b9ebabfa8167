"""Comparing a sweep's hosts, moments and runs, and setting aside the episodes that met an outlier.

A sweep goes in rounds. A look during a round can only hold back new episodes, because the quick
ones end first and are no fair sample. The verdict comes once all that have begun are finished. It
rests on the store and on retests alone, so a kill at any point changes nothing.
"""

import shlex
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import anyio

from seatau_harness.common.errors import InputError
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.stats.outliers import (
    BAD_REPLY,
    FEWEST_EPISODES,
    ZERO,
    Observation,
    Outlier,
    find_outlier,
    recurrence,
)
from seatau_harness.metrics.stats.suspects import find_suspects
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.sending.replicas import leave_out, leaving_out
from seatau_harness.results.outcomes import evidence_of, read_outcomes
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.retests import Retester, Untested
from seatau_harness.store.rows import sweep_row
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Sweep, digest_of
from seatau_harness.studies.attempts import begun, set_aside

GROWTH = 1.5  # of the number of played episodes, from one look to the next
EARLY_CAUTION = 20  # all the early looks together add little to the chance of a false alarm
MOST_REPLAYS = 12  # of one episode in one run, while a router keeps sending it to a bad host
CHANGED = "changed while it was playing"
_STAMPS = "SELECT count(*), sum(stamp >> 32) FROM episodes WHERE sweep = ?"


class OutlierWatch:
    def __init__(self, plan: Plan, session: CallSession, sweep: Sweep) -> None:
        assert session.store and session.writer
        self._plan, self._session, self._sweep = plan, session, sweep
        self._store, self._writer = session.store, session.writer
        self._routes = {route.name: route for route in plan.roles.routes}
        self._labels = set(plan.settings.only or plan.roles.agents)
        self._replays: Counter[str] = Counter()
        self._next_look = float(FEWEST_EPISODES)
        self._to_finish: set[str] | None = None  # once a look has shown something
        self._last_moment: Outlier | None = None
        self._has_begun = False
        self._reproduced: set[str] = set()  # episodes that stood out by themselves, as retests show
        self.is_undecided = False  # a stop came before the retests were over
        for name, hosts in list(sweep.left_out.items()):
            if route := self._routes.get(name):
                self._leave_out(route, hosts)

    @property
    def is_up_to_date(self) -> bool:
        """Whether the stored episodes are just those in which no outlier was found."""
        is_marked = not self._labels.isdisjoint(self._sweep.blended)
        return self._sweep.compared == self._digest() and not is_marked

    @property
    def is_holding_back(self) -> bool:
        return self._to_finish is not None

    def holds_back(self, episode: Planned) -> bool:
        return self._to_finish is not None and episode.episode_id not in self._to_finish

    def begin_round(self, has_work: bool) -> None:
        self._to_finish = None
        if has_work and not self._has_begun:
            self._has_begun = True
            self._sweep.runs.append((time.time(), self._plan.digest))
            if shard := self._plan.settings.shard:
                name = f"{self._plan.digest} {shard}"
                tasks = {f"{one.domain} {one.task_id}" for one in self._plan.asked}
                self._sweep.shards[name] = sorted(tasks.union(self._sweep.shards.get(name, ())))
            self._session.write([sweep_row(self._sweep)])

    async def look(self, played: int, waiting: int) -> None:
        """Look for an outlier now and then, while enough episodes wait for that to save work."""
        is_worth_it = waiting >= max(FEWEST_EPISODES, played / 4)
        if played >= self._next_look and is_worth_it and not self.is_holding_back:
            self._next_look = played * GROWTH
            search = partial(find_outlier, self._outcomes(), EARLY_CAUTION)
            if await anyio.to_thread.run_sync(search, abandon_on_cancel=True):
                self._to_finish = begun(self._store, self._sweep.name)

    async def conclude(self, retester: Retester) -> set[str]:
        """Return the ids of the episodes set aside. Raises `InputError` if that is no cure."""
        await self._writer.flushed()
        outcomes = self._outcomes()
        for name, hosts in self._sweep.left_out.items():
            if met := [one for one in outcomes if one.has_met(name, hosts)]:
                return self._avoid(self._routes[name], met)
        moment, self._last_moment = self._last_moment, None
        lasting = moment and recurrence(moment, outcomes)
        if lasting and not await self._is_chance(lasting, retester):
            raise self._blended(lasting.owner, f"{CHANGED}: {evidence_of(self._store, lasting)}")
        caution = EARLY_CAUTION if self.is_holding_back else 1
        while outlier := find_outlier(self._in_doubt(outcomes), caution):
            evidence = evidence_of(self._store, outlier)
            if await self._is_chance(outlier, retester):
                continue
            if outlier.kind == "host":
                return self._drop_host(outlier, evidence)
            if outlier.kind == "moment":
                return self._drop_moment(outlier, evidence)
            raise self._blended(outlier.owner, f"differs from one run to another: {evidence}")
        return set() if self.is_holding_back else await self._try_suspects(outcomes, retester)

    def _in_doubt(self, outcomes: list[Observation]) -> list[Observation]:
        return [one for one in outcomes if one.episode_id not in self._reproduced]

    async def _try_suspects(self, outcomes: list[Observation], retester: Retester) -> set[str]:
        """Set aside a suspect that retests confirm, or else note that nothing stands out."""
        real = {label for label in self._labels if not retester.is_simulated(label)}
        for suspect in find_suspects([o for o in self._in_doubt(outcomes) if o.contestant in real]):
            outlier = suspect.outlier
            evidence, what = evidence_of(self._store, outlier), outlier.host or "A moment"
            self._session.notices.notify(
                f"{what} is in doubt for {outlier.owner}: {evidence} They are played again as a "
                "test, which no score counts."
            )
            try:
                with self._elsewhere(outlier):
                    if not await retester.confirms(suspect):
                        continue
            except Untested as error:
                self._session.notices.notify(f"The test could not be finished. {error}")
                self.is_undecided = bool(self._session.switch.reason)
                return set()
            return (self._drop_host if outlier.host else self._drop_moment)(outlier, evidence)
        for label in self._labels:
            self._sweep.blended.pop(label, None)
        self._sweep.compared = self._digest()
        self._session.write([sweep_row(self._sweep)])
        return set()

    async def _is_chance(self, outlier: Outlier, retester: Retester) -> bool:
        """Return whether retests clear it. A deterministic agent would raise it on each rerun."""
        # Setting episodes aside is safe, so only a stop is worth any benefit of the doubt.
        stops = outlier.kind == "run" or (not outlier.host and self._is_played_again(outlier))
        tested = outlier
        if outlier.host:  # it is cleared if its episodes get the same scores without it
            if outlier.symptom == BAD_REPLY or any(one.symptoms is None for one in outlier.group):
                return False
            tested = outlier._replace(symptom=ZERO, others=[])
        try:
            with self._elsewhere(outlier):
                if not await retester.reproduces(tested, exactly=not stops):
                    return False
        except Untested:
            return False
        self._reproduced.update(one.episode_id for one in (*outlier.group, *outlier.others))
        self._session.notices.notify(
            f"For {outlier.owner}, {evidence_of(self._store, outlier)} They do the same when "
            "they are played again as a test, so that is chance, and the scores stand."
        )
        return True

    @contextmanager
    def _elsewhere(self, outlier: Outlier) -> Iterator[None]:
        """Keep retests off an outlier's host, and out of the record of how requests were sent."""
        if not outlier.host:
            yield
            return
        route, sent_args = self._routes[outlier.owner], dict(self._sweep.sent_args)
        if {one.host for one in route.replicas or (route,)} <= {outlier.host, *route.left_out}:
            raise Untested("There is no other host.")
        try:
            with leaving_out(route, outlier.host):
                yield
        finally:
            self._sweep.sent_args.update(sent_args)

    def _drop_host(self, outlier: Outlier, evidence: str) -> set[str]:
        assert outlier.host is not None
        route, hosts = self._routes[outlier.owner], self._sweep.left_out.get(outlier.owner, [])
        what = f"{outlier.host}, which serves {route.model}, stands out: {evidence}"
        can_go_on = self._leave_out(route, [*hosts, outlier.host])
        ids = self._set_aside(outlier.met, f"the host {outlier.host}")
        said = f"The host {what} {_were_set_aside(ids)}"
        if not can_go_on:
            raise InputError(
                f"{said}, and no other host can play them. Mend that server or name another, then "
                "run the same command."
            )
        self._session.notices.notify(f"{said}, and are played again without it.")
        return ids

    def _avoid(self, route: Route, met: list[Observation]) -> set[str]:
        """Set aside episodes that a router has sent to a host although that is left out."""
        left_out = self._sweep.left_out[route.name]
        hosts = " and ".join(h for h in left_out if any(o.has_met(route.name, [h]) for o in met))
        again = [self._replays[one.episode_id] for one in met]
        is_hopeless = max(again) >= MOST_REPLAYS or sum(n > 2 for n in again) >= FEWEST_EPISODES
        if is_hopeless:
            del self._sweep.left_out[route.name]
        ids = self._set_aside(met, f"the host {hosts}")
        if is_hopeless:
            raise InputError(
                f"{route.host} keeps sending {route.model} to {hosts}, which stands out from its "
                f"other hosts. {_were_set_aside(ids)}. Turn that host off in the router's own "
                "settings, then run the same command."
            )
        return ids

    def _is_played_again(self, moment: Outlier) -> bool:
        hit = [one for one in moment.group if one.has(moment.symptom)]
        return 2 * sum(self._replays[one.episode_id] > 0 for one in hit) > len(hit)

    def _drop_moment(self, outlier: Outlier, evidence: str) -> set[str]:
        hit = [one for one in outlier.group if one.has(outlier.symptom)]
        if self._is_played_again(outlier):
            raise self._blended(outlier.owner, f"{CHANGED}: {evidence}")
        self._last_moment = outlier
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(min(one.ended for one in hit)))
        ids = self._set_aside(outlier.met, f"a bad moment at {when}")
        self._session.notices.notify(
            f"The moment around {when} stands out for {outlier.owner}: {evidence} "
            f"{_were_set_aside(ids)}, and are played again."
        )
        return ids

    def _blended(self, label: str, finding: str) -> InputError:
        """Return the error that stops the sweep, and note its cause for all that show the score."""
        self._sweep.blended[label] = f"The score of {label} is a blend, because it {finding}"
        self._session.write([sweep_row(self._sweep)])
        return InputError(
            f"The contestant {label} {finding} Its score would be a blend. If its weights or its "
            "user's have changed, start a new sweep with --name and --revision. If a server was "
            "faulty, mend it, and set the episodes aside with `seatau-harness redo --name "
            f"{shlex.quote(self._sweep.name)} --contestants {shlex.quote(label)}`."
        )

    def _leave_out(self, route: Route, hosts: list[str]) -> bool:
        """Return False, and give those hosts another chance, if the route would have none left."""
        addresses = {one.host for one in route.replicas or (route,)}
        if addresses <= {*hosts, *route.left_out}:
            hosts = [host for host in hosts if host not in addresses]
            self._sweep.left_out[route.name] = hosts
            return False
        self._sweep.left_out[route.name] = hosts
        leave_out(route, hosts)
        return True

    def _set_aside(self, met: Sequence[Observation], reason: str) -> set[str]:
        ids, name = {one.episode_id for one in met}, self._sweep.name
        episodes = [one for one in self._store.plans(name) if one.episode_id in ids]
        with self._store.transaction():
            set_aside(self._store, episodes, by_outcome=False, reason=reason)
            self._store.insert([sweep_row(self._sweep)])
        self._replays.update(ids)
        return ids

    def _outcomes(self) -> list[Observation]:
        outcomes, facts = read_outcomes(self._store, self._sweep)
        self._session.write(facts)
        routes = self._routes.keys()
        return [o for o in outcomes if o.contestant in self._labels and o.trails.keys() <= routes]

    def _digest(self) -> str:
        (stamps,) = self._store.query(_STAMPS, self._sweep.name)
        return digest_of([sorted(self._labels), sorted(self._routes), *stamps])


def _were_set_aside(ids: set[str]) -> str:
    return f"All {len(ids):,} episodes that may have met it are set aside, whatever their outcome"
