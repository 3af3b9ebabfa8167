"""What the rest of a sweep will take. No model is called, and the store is only read."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from seatau_harness.conversation.dialogue import agent_strategy, user_strategy
from seatau_harness.localization.cell import CellId
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.budget import BYTES_A_TOKEN
from seatau_harness.providers.catalog import cost_of
from seatau_harness.providers.routes import Route
from seatau_harness.scheduler.plan import Condition, Plan, rules_of
from seatau_harness.scheduler.registration import (
    PENDING,
    Statuses,
    cached_elsewhere,
    describe,
    remaining,
)
from seatau_harness.store.continuity import continued
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.store import Store

# A typical conversation, until the sweep has finished some of its own.
CALLS = {"agent": 19, "user": 11, "judge": 1}
TOKENS_ADDED_A_CALL = {"agent": 250, "user": 100, "judge": 0}
JUDGE_PROMPT_TOKENS = 5000
REPLY_TOKENS = 150
SECONDS_A_CALL = 3.0
MOST_SAMPLED = 50  # finished episodes, for each contestant and domain


class Load(NamedTuple):
    calls: float = 0
    prompt_tokens: float = 0
    completion_tokens: float = 0
    seconds: float = 0
    cost: float | None = 0

    def plus(self, other: "Load", times: float) -> "Load":
        sums = (
            None if a is None or b is None else a + b * times
            for a, b in zip(self, other, strict=True)
        )
        return Load._make(sums)


@dataclass
class Estimate:
    planned: Counter[CellId]
    done: Counter[CellId]
    left: int = 0
    cached: int = 0  # of those left: another sweep has their replies
    sampled: int = 0  # finished episodes that it projects from
    assumed: int = 0  # episodes left that are like no finished one
    spent: float = 0.0
    loads: dict[Route, Load] = field(default_factory=lambda: defaultdict(Load))
    seconds: float = 0.0


def estimate(plan: Plan) -> Estimate:
    settings = plan.settings
    statuses: Statuses = {}
    cached: set[str] = set()
    samples: dict[tuple[str, str], list[list[Call]]] = defaultdict(list)
    result = Estimate(Counter(episode.cell for episode in plan.asked), Counter())
    if settings.store.exists() and settings.store.stat().st_size:
        with Store(settings.store) as store:
            continued(store, describe(plan), plan.episodes)
            statuses, cached = store.statuses(settings.name), cached_elsewhere(store, plan)
            result.spent = sum(spent.cost for spent in store.spending(settings.name).values())
            for episode in plan.episodes:
                sample = samples[episode.agent_label, episode.domain]
                if (
                    statuses.get(episode.episode_id, PENDING)[0] == "scored"
                    and len(sample) < MOST_SAMPLED
                ):
                    sample.append(
                        [c for c in store.journal(episode.identity) if c.sweep == settings.name]
                    )

    left = remaining(plan, statuses)
    result.done = result.planned - Counter(episode.cell for episode in left)
    to_pay = [episode for episode in left if episode.identity not in cached]
    result.left, result.cached = len(left), len(left) - len(to_pay)
    result.sampled = sum(map(len, samples.values()))
    _add_loads(result, plan, to_pay, statuses, samples)
    result.seconds = _seconds(result.loads, min(settings.max_concurrency, len(to_pay) or 1))
    return result


def _add_loads(
    result: Estimate,
    plan: Plan,
    episodes: list[Planned],
    statuses: Statuses,
    samples: dict[tuple[str, str], list[list[Call]]],
) -> None:
    conditions = {(one.cell.id, one.agent.label, one.user_strategy): one for one in plan.conditions}
    needs: Counter[tuple[tuple[CellId, str, str | None], str]] = Counter()
    for episode in episodes:
        key = episode.run
        is_played = statuses.get(episode.episode_id, PENDING)[0] == "unscored"
        needs[key, "agent"] += not is_played
        needs[key, "user"] += not is_played and episode.user_llm is not None
        needs[key, "judge"] += plan.is_judged(episode) and not plan.settings.defer_judge
        result.assumed += not samples[episode.agent_label, episode.domain]
    for (key, role), count in (+needs).items():
        condition = conditions[key]
        route = {"agent": condition.agent.route, "user": plan.roles.user}.get(
            role, plan.roles.judge
        )
        sample = samples[condition.agent.label, condition.cell.id.domain]
        load = _measured(route, sample) or _assumed(route, _opening_tokens(plan, condition, role))
        result.loads[route] = result.loads[route].plus(load, count)


def _measured(route: Route, sample: list[list[Call]]) -> Load | None:
    """The mean over the finished episodes in which this role spoke."""
    episodes = [own for calls in sample if (own := [c for c in calls if c.role == route.role])]
    total = Load()
    for call in (call for calls in episodes for call in calls):
        prompt, completion = call.prompt_tokens or 0, call.completion_tokens or 0
        cost = call.cost
        if cost is None and route.likely_price:
            cost = cost_of(route.likely_price, prompt, completion)
        total = total.plus(Load(1, prompt, completion, call.seconds or 0, cost), 1 / len(episodes))
    return total if episodes else None


def _assumed(route: Route, opening: float) -> Load:
    calls = CALLS[route.role]
    prompt = calls * (opening + TOKENS_ADDED_A_CALL[route.role] * (calls - 1) / 2)
    completion = calls * REPLY_TOKENS
    cost = cost_of(route.likely_price, prompt, completion) if route.likely_price else None
    return Load(
        calls, prompt, completion, calls * SECONDS_A_CALL * (route.provider != SCRIPTED), cost
    )


def _opening_tokens(plan: Plan, condition: Condition, role: str) -> float:
    if role == "judge":
        return JUDGE_PROMPT_TOKENS
    kind = (
        agent_strategy(condition.agent.strategy)
        if role == "agent"
        else user_strategy(condition.user_strategy or "")
    )
    settings = plan.settings
    task = next(
        filter(
            kind.accepts,
            condition.cell.tasks(settings.task_split_name, settings.task_ids, settings.num_tasks),
        )
    )
    with suppress(Exception):  # a plug-in's faults belong to its episodes
        strategy = kind(condition.cell, task, rules_of(plan.settings))
        return (
            strategy.chat.size + (len(strategy.tools.encoded) if strategy.tools else 0)
        ) / BYTES_A_TOKEN
    return len(condition.cell.policy().encode()) / BYTES_A_TOKEN


def _seconds(loads: dict[Route, Load], concurrency: int) -> float:
    """The longest of what concurrency allows and what each provider's limits allow."""
    bounds = [sum(load.seconds for load in loads.values()) / concurrency]
    for route in loads:
        shared, limits = Load(), route.limits
        for other, load in loads.items():
            shared = shared.plus(
                load, (other.endpoint, other.api_key) == (route.endpoint, route.api_key)
            )
        tokens = shared.prompt_tokens + shared.completion_tokens
        rates = (
            (60 * shared.calls, limits.rpm),
            (60 * tokens, limits.tpm),
            (shared.seconds, limits.max_in_flight),
        )
        bounds += [work / limit for work, limit in rates if limit]
    return max(bounds)
