"""Keeps count while a sweep runs, and sums it up as a snapshot."""

import time
from collections import Counter, deque

from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.diagnosis.warnings import ADVICE
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.metrics.stats.passk import is_pass
from seatau_harness.providers.admission.rate_limiter import ModelLimiter
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.registration import PENDING, Statuses
from seatau_harness.scheduler.runner import Result
from seatau_harness.scheduler.snapshot import Endpoint, Snapshot, Square, column_of
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import RaceEntry, Status

RATE_SECONDS = 15.0
FEWEST_TO_PROJECT = 3
MOST_FAULTS = 100  # different ones


class Progress:
    def __init__(self, plan: Plan, statuses: Statuses, left: int, session: CallSession) -> None:
        self.statuses = dict(statuses)
        self.reused = 0
        self._race: list[RaceEntry] = []
        self.recorded: set[str] = set()  # the ids of the episodes that have ended since
        self.faults: dict[str, str] = {}  # by episode
        self._fault_texts: dict[str, str] = {}  # so that each is held once
        self._plan, self._coordinator, self._left = plan, session.coordinator, left
        self._accounts, self._notices = session.accounts, session.notices
        self._started = time.monotonic()
        self._spent_before = self._accounts.spent
        self._counts: Counter[Status] = Counter()
        self._warnings: dict[str, dict[str, int]] = {}
        self._squares: dict[tuple[str, str, str], Square] = {}
        users = {condition.user for condition in plan.conditions}
        self._users = {one: one.title(users) or "no user" * one.is_absent for one in users}
        for episode in plan.asked:
            self._count(episode, *statuses.get(episode.episode_id, PENDING))
        self._finished, self._finished_calls, self._finished_cost = 0, 0, 0.0
        self._history = deque([(self._started, self._calls())])

    def record(self, episode: Planned, result: Result) -> None:
        self.reused += result.reused
        if result.status == "pending":
            return
        self._counts[self.statuses.get(episode.episode_id, PENDING)[0]] -= 1
        self.statuses[episode.episode_id] = (result.status, result.reward)
        self._count(episode, result.status, result.reward)
        self._left -= 1
        self.recorded.add(episode.episode_id)
        for code in result.warnings:
            if code not in self._warnings:
                self._notices.notify(f"Warning {code}. {ADVICE[code]}")
            counts, column = self._warnings.setdefault(code, {}), column_of(episode)
            counts[column] = counts.get(column, 0) + 1
        if result.status == "scored" and result.calls:
            self._finished += 1
            self._finished_calls += result.calls
            self._finished_cost += result.cost
        if result.fault and result.fault.kind != "deferred":
            kind, role, message = result.fault
            blamed = f"{role} ({kind}, scored 0)" if result.status == "scored" else role or kind
            text = f"{blamed}: {message}"[:400]
            if len(self._fault_texts) < MOST_FAULTS or text in self._fault_texts:
                self.faults[episode.episode_id] = self._fault_texts.setdefault(text, text)
            if kind != "provider":  # the coordinator has listed those
                self._notices.add_error(f"{episode.domain} task {episode.task_id[:20]}, {text}")

    def follow_race(self, entries: list[RaceEntry], left: int) -> None:
        """Note how the race stands, and the most episodes that it may still play."""
        self._race, self._left = entries, left

    def _count(self, episode: Planned, status: Status, reward: float | None) -> None:
        self._counts[status] += 1
        user = self._users[episode.user] if len(self._users) > 1 else ""
        if not (square := self._squares.get(key := (episode.scenario, column_of(episode), user))):
            square = self._squares[key] = Square(*key[:2], user=user)
        if reward is not None:
            square.scored += 1
            square.passed += is_pass(reward)

    def snapshot(self, live: int) -> Snapshot:
        coordinator, settings, spent = (
            self._coordinator,
            self._plan.settings,
            self._accounts.spent,
        )
        rates, elapsed = self._rates(), time.monotonic() - self._started
        seconds_left = projected = None
        if self._finished >= FEWEST_TO_PROJECT:
            # What the finished episodes took, for each one left, less what the live ones have had.
            share = (self._finished + self._left) / self._finished
            made = spent.calls - self._spent_before.calls
            # At the whole run's pace: the last seconds' would swing with every pause.
            seconds_left = elapsed * max(0.0, share * self._finished_calls - made) / max(made, 1)
            projected = max(spent.cost, self._spent_before.cost + share * self._finished_cost)
        roles = self._plan.roles
        scorers = (
            *roles.users.values(),
            roles.judge,
            *(agent.route for agent in roles.agents.values()),
        )
        return Snapshot(
            sweep=settings.name,
            simulated=any(is_scripted(route.model) for route in scorers),
            planned=len(self._plan.asked),
            scored=self._counts["scored"],
            failed=self._counts["failed"],
            unscored=self._counts["unscored"],
            live=live,
            elapsed=elapsed,
            seconds_left=seconds_left,
            squares=list(self._squares.values()),
            endpoints=[
                _endpoint(one, rate, coordinator.state_of(one)) for one, rate in rates.items()
            ],
            spent=spent,
            budget=settings.own_budget,
            projected=projected,
            reused=self.reused,
            warnings=self._warnings,
            errors=list(self._notices.errors),
            stopping=next(iter(coordinator.reasons), None),
            racing=[
                one.user.beside(one.label, self._users) for one in self._race if not one.dropped
            ],
            dropped=[one.user.beside(one.label, self._users) for one in self._race if one.dropped],
        )

    def _calls(self) -> dict[ModelLimiter, int]:
        return {limiter: limiter.traffic.calls for limiter in self._coordinator.limiters.values()}

    def _rates(self) -> dict[ModelLimiter, float]:
        now = time.monotonic()
        calls = self._calls()
        while len(self._history) > 1 and now - self._history[0][0] > RATE_SECONDS:
            self._history.popleft()
        then, before = self._history[0]
        self._history.append((now, calls))
        return {
            limiter: (n - before.get(limiter, 0)) / max(now - then, 1e-3)
            for limiter, n in calls.items()
        }


def _endpoint(limiter: ModelLimiter, rate: float, state: str) -> Endpoint:
    traffic = limiter.traffic
    return Endpoint(
        name=limiter.name,
        rate=rate,
        in_flight=traffic.in_flight,
        window=int(limiter.window),
        latency=traffic.latency,
        refusals=traffic.refusals,
        retries=traffic.retries,
        state=state,
    )
