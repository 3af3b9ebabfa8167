"""What the rest of a sweep will take. No model is called, and the store is only read."""

from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from seatau_harness.conversation.dialogue import agent_strategy, user_strategy
from seatau_harness.localization.cell import CellId
from seatau_harness.providers.budget import BYTES_A_TOKEN
from seatau_harness.providers.routes import Route
from seatau_harness.scheduler.loads import Load, assumed, measured
from seatau_harness.scheduler.plan import Condition, Plan, rules_of
from seatau_harness.scheduler.registration import (
    PENDING,
    Statuses,
    cached_elsewhere,
    describe,
    fitted,
    remaining,
)
from seatau_harness.scheduler.sensitivity import Sensitivity, sensitivities, stored_sweeps
from seatau_harness.store.attempts import follow_redos
from seatau_harness.store.records import Spent
from seatau_harness.store.schema import Call, Planned
from seatau_harness.store.store import Store

JUDGE_PROMPT_TOKENS = 5000
MOST_SAMPLED = 20  # finished episodes, for each contestant and cell
Samples = dict[tuple[str, CellId], list[list[Call]]]


@dataclass
class Estimate:
    planned: Counter[CellId]
    done: Counter[CellId]
    left: int = 0
    cached: int = 0  # of those left: another sweep has their replies
    sampled: int = 0  # finished episodes that it projects from
    assumed: int = 0  # episodes left that are like no finished one
    spent: Spent = field(default_factory=Spent)
    loads: dict[Route, Load] = field(default_factory=lambda: defaultdict(Load))
    seconds: float = 0.0
    sensitivities: list[Sensitivity] = field(default_factory=list)


def estimate(plan: Plan) -> Estimate:
    settings = plan.settings
    statuses: Statuses = {}
    cached: set[str] = set()
    samples: Samples = {}
    result = Estimate(Counter(episode.cell for episode in plan.asked), Counter())
    has_store = settings.store.exists() and settings.store.stat().st_size
    with Store(settings.store) if has_store else nullcontext() as store:
        if store:
            fitted(store, plan)
            follow_redos(store, settings.name, plan.episodes)
            statuses, cached = store.statuses(settings.name), cached_elsewhere(store, plan)
            result.spent = Spent.sum(store.spending(settings.name).values())
            samples = _samples(store, plan)
        result.sensitivities = sensitivities(plan, store)

    left = remaining(plan, statuses)
    result.done = result.planned - Counter(episode.cell for episode in left)
    to_pay = [episode for episode in left if episode.identity not in cached]
    result.left, result.cached = len(left), len(left) - len(to_pay)
    result.sampled = sum(map(len, samples.values()))
    _add_loads(result, plan, to_pay, statuses, samples)
    result.seconds = _seconds(result.loads, min(settings.max_concurrency, len(to_pay) or 1))
    return result


def _samples(store: Store, plan: Plan) -> Samples:
    """The calls of finished episodes: this sweep's first, then those of pilots that are like it."""
    ours, domains = describe(plan), {cell.domain for cell in plan.cells}
    samples: Samples = defaultdict(list)
    seen: set[str] = set()
    for sweep in sorted(stored_sweeps(store), key=lambda sweep: sweep.name != ours.name):
        is_own = sweep.name == ours.name
        if not is_own and sweep.conditions | {"seed": 0} != ours.conditions | {"seed": 0}:
            continue
        alike = {
            label for label, who in ours.contestants.items() if sweep.contestants.get(label) == who
        }
        for episode in store.episodes(sweep.name):
            one = episode.plan
            if (
                episode.status != "scored"
                or one.agent_label not in alike
                or one.domain not in domains
            ):
                continue
            sample = samples[one.agent_label, one.cell]
            if len(sample) < MOST_SAMPLED and one.identity not in seen:
                seen.add(one.identity)
                sample.append([call.model_copy(update={"body": b""}) for call in episode.calls])
    return samples


def _add_loads(
    result: Estimate, plan: Plan, episodes: list[Planned], statuses: Statuses, samples: Samples
) -> None:
    conditions = {(one.cell.id, one.agent.label, one.user_strategy): one for one in plan.conditions}
    by_domain: dict[tuple[str, str], list[list[Call]]] = defaultdict(list)
    for (label, cell), sample in samples.items():
        by_domain[label, cell.domain] += sample
    needs: Counter[tuple[tuple[CellId, str, str | None], str]] = Counter()
    for episode in episodes:
        key = episode.run
        is_played = statuses.get(episode.episode_id, PENDING)[0] == "unscored"
        needs[key, "agent"] += not is_played
        needs[key, "user"] += not is_played and episode.user_llm is not None
        needs[key, "judge"] += plan.is_judged(episode) and not plan.settings.defer_judge
        result.assumed += not by_domain[episode.agent_label, episode.domain]
    for (key, role), count in (+needs).items():
        condition, (cell, label, _) = conditions[key], key
        routes = {
            "agent": condition.agent.route,
            "user": plan.roles.user,
            "judge": plan.roles.judge,
        }
        route = routes[role]
        sample = samples.get((label, cell)) or by_domain[label, cell.domain]
        load = measured(route, ([c for c in calls if c.model == route.model] for calls in sample))
        load = load or assumed(
            route, _opening_tokens(plan, condition, role), plan.settings.max_steps
        )
        result.loads[route] = result.loads[route].plus(load, count)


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
