"""What the rest of a sweep will take. No model is called, and the store is only read."""

from collections import Counter, defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import DUPLEX, UserProfile
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.forecast.loads import (
    STEPS,
    Load,
    Sample,
    assumed,
    measured,
    on_the_line,
    one_call,
)
from seatau_harness.forecast.sensitivity import Sensitivity, sensitivities, stored_sweeps
from seatau_harness.providers.prices.tariff import Tokens
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN
from seatau_harness.results.reader import Results
from seatau_harness.scheduler.planning.plan import Condition, Plan, rules_of
from seatau_harness.scheduler.planning.sampling import chosen_tasks
from seatau_harness.scheduler.registration import (
    PENDING,
    Statuses,
    cached_elsewhere,
    describe,
    merge_plan,
    remaining,
)
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import Spent, Sweep
from seatau_harness.studies.attempts import follow_redos

JUDGE_PROMPT_TOKENS = 5000
SEARCH_TOOLS = ("KB_search", "grep", "shell")
MOST_SAMPLED = 20  # finished episodes, for each contestant and cell
Samples = dict[tuple[CellId, str, UserProfile], list[Sample]]


@dataclass
class Forecast:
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


def estimate(plan: Plan) -> Forecast:
    settings = plan.settings
    statuses: Statuses = {}
    cached: set[str] = set()
    samples: Samples = {}
    result = Forecast(Counter(episode.cell for episode in plan.asked), Counter())
    has_store = settings.store.exists() and settings.store.stat().st_size
    with Store(settings.store) if has_store else nullcontext() as store:
        if store:
            merge_plan(store, plan)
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
        if sweep.name != ours.name and _set_up(sweep) != _set_up(ours):
            continue
        alike = {
            name for name, who in ours.contestants.items() if sweep.contestants.get(name) == who
        }
        scored = (
            episode for episode in Results(store).episodes(sweep.name) if episode.status == "scored"
        )
        for episode in scored:
            one = episode.plan
            if one.agent_label not in alike or one.domain not in domains or one.identity in seen:
                continue
            if one.user_llm and sweep.users.get(one.user_llm) != ours.users.get(one.user_llm):
                continue
            if len(sample := samples[one.run]) < MOST_SAMPLED:
                seen.add(one.identity)
                calls = [replace(call, body=b"") for call in episode.calls]
                line = episode.timeline
                seconds = len(line.ticks) * line.tick_seconds if line else 0
                sample.append(Sample(calls, bool(sweep.settings.get("prompt_cache")), seconds))
    return samples


def _set_up(sweep: Sweep) -> object:
    return sweep.conditions | {"seed": None}, sweep.edition, sweep.retrieval


def _add_loads(
    result: Forecast, plan: Plan, episodes: list[Planned], statuses: Statuses, samples: Samples
) -> None:
    roles, services = plan.roles, plan.roles.services
    conditions = {(one.cell.id, one.agent.label, one.user): one for one in plan.conditions}
    by_domain: dict[tuple[object, ...], list[Sample]] = defaultdict(list)
    for (cell, label, user), sample in samples.items():
        by_domain[_kind(cell, label, user)] += sample
    needs: Counter[tuple[tuple[CellId, str, UserProfile], Route]] = Counter()
    for episode in episodes:
        key = episode.run
        if statuses.get(episode.episode_id, PENDING)[0] != "unscored":
            speakers = [*roles.speakers(episode.agent_label, episode.user).values()]
            speakers += roles.serving(conditions[key].cell, episode.user)
            needs.update((key, route) for route in speakers)
        needs[key, roles.judge] += plan.is_judged(episode) and not plan.settings.defer_judge
        result.assumed += not by_domain[_kind(*key)]
    for (key, route), count in (+needs).items():
        load = measured(route, samples.get(key) or by_domain[_kind(*key)])
        load = load or _assumed(plan, conditions[key], route)
        result.loads[route] = result.loads[route].plus(load, count)
    if services.embedding and services.embedding in result.loads and not result.sampled:
        documents = Tokens(sum(map(len, services.documents)) / BYTES_A_TOKEN, 0)
        load = one_call(services.embedding, documents)
        result.loads[services.embedding] = result.loads[services.embedding].plus(load)


def _kind(cell: CellId, label: str, user: UserProfile) -> tuple[object, ...]:
    """Return what runs have in common if one can be estimated from the other."""
    return label, user.user_llm, cell.domain, user.channel == DUPLEX


def _assumed(plan: Plan, condition: Condition, route: Route) -> Load:
    opening = _opening_tokens(plan, condition, route.role)
    searches = any(name.startswith(SEARCH_TOOLS) for name in condition.cell.domain.agent_tools)
    if condition.user.channel == DUPLEX:
        return assumed(route, opening, STEPS, searches=searches).plus(on_the_line(route))
    return assumed(route, opening, plan.settings.max_steps, searches=searches)


def _opening_tokens(plan: Plan, condition: Condition, role: str) -> float:
    if role not in ("agent", "user"):
        return JUDGE_PROMPT_TOKENS
    kind = (
        agent_strategy(condition.agent.strategy)
        if role == "agent"
        else user_strategy(condition.user.user_strategy or "")
    )
    task = next(filter(kind.accepts, chosen_tasks(condition.cell, plan.settings)))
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
