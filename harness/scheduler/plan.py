"""From settings to episodes, in the order in which they run. Nothing here touches a store.

Tasks come in a seeded random order, each with all its cells, contestants and trials together, so
that a sweep stopped halfway still holds paired comparisons and whole sets of trials.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.offers import user_tools
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.judge import judged_assertions
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.services import services_for
from seatau_harness.scheduler.roles import AgentSpec, ModelRoles
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.identity import condition_identity, episode_id, episode_identity
from seatau_harness.store.records import Context, digest_of
from seatau_harness.store.rows import Row, document_row
from seatau_harness.store.schema import Planned

MOST_EPISODES = 5_000_000


class Condition(NamedTuple):
    """What all the episodes of one cell, contestant and user strategy share."""

    cell: Cell
    agent: AgentSpec
    user_strategy: str | None
    prompts: dict[str, str]  # strategy: digest of its prompts
    identity: str
    context_digests: dict[str, str]  # by task


# asyncio takes the repr of a sweep's result as it ends, and a large plan's would cost seconds.
@dataclass(frozen=True, repr=False)
class Plan:
    settings: SweepSettings
    pack: Pack
    roles: ModelRoles
    cells: dict[CellId, Cell]
    conditions: list[Condition]
    episodes: list[Planned]  # all that the settings describe
    asked: list[Planned]  # those of this shard, and of the contestants in `only`
    documents: dict[str, Row]

    def is_judged(self, episode: Planned) -> bool:
        return bool(judged_assertions(self.cells[episode.cell].task(episode.task_id)))


def rules_of(settings: SweepSettings) -> Rules:
    return Rules(
        max_steps=settings.max_steps,
        max_errors=settings.max_errors,
        enforce_communication_protocol=settings.enforce_communication_protocol,
        carry_reasoning=settings.carry_reasoning,
    )


def compile_cells(settings: SweepSettings, pack: Pack) -> dict[CellId, Cell]:
    repairs = Repairs.of(settings.protocol, settings.repairs)
    components = settings.lang_components or None
    chosen = plan_cells(
        pack, settings.scenarios, settings.domains, settings.languages, settings.tool_mixes
    )
    return {
        key: compile_cell(
            pack, key, repairs=repairs, components=components, retrieval=settings.retrieval
        )
        for key in chosen
    }


def trial_seeds(seed: int, trials: int) -> list[int]:
    """The reference's: all tasks of a trial share one."""
    draws = random.Random(seed)
    return [draws.randint(0, 1_000_000) for _ in range(trials)]


def make_plan(settings: SweepSettings, pack: Pack, roles: ModelRoles) -> Plan:
    cells = compile_cells(settings, pack)
    searches = any(agent.route.provider != SCRIPTED for agent in roles.agents.values())
    services = services_for(cells.values(), settings, settings, searches=searches)
    roles = replace(roles, services=services)
    documents: dict[str, Row] = {}
    conditions: list[Condition] = []
    task_digests: dict[int, str] = {}  # cells share their task objects
    by_task: dict[tuple[str, str], list[tuple[Condition, str]]] = defaultdict(list)
    for cell in cells.values():
        tasks = cell.tasks(settings.task_split_name, settings.task_ids, settings.num_tasks)
        for task in tasks:
            if id(task) not in task_digests:
                digest, documents[digest] = document_row(task.model_dump(mode="json"))
                task_digests[id(task)] = digest
        for condition in _conditions(cell, tasks, roles, documents):
            conditions.append(condition)
            for task in _accepted(condition, tasks):
                by_task[cell.id.domain, task.id].append((condition, task_digests[id(task)]))
    if (count := sum(map(len, by_task.values())) * settings.num_trials) > MOST_EPISODES:
        raise InputError(f"That is {count:,} episodes; one sweep may have {MOST_EPISODES:,}.")

    part, parts = map(int, (settings.shard or "1/1").split("/"))
    seeds = trial_seeds(settings.seed, settings.num_trials)
    episodes: list[Planned] = []
    asked: list[Planned] = []
    order = sorted(by_task, key=lambda task: digest_of([settings.seed, *task]))
    for position, (domain, task_id) in enumerate(order):
        together = [
            _episode(settings, roles, condition, task_id, task_digest, trial, seed)
            for condition, task_digest in by_task[domain, task_id]
            for trial, seed in enumerate(seeds)
        ]
        episodes += together
        if position % parts == part - 1:
            asked += (e for e in together if not settings.only or e.agent_label in settings.only)
    return Plan(settings, pack, roles, cells, conditions, episodes, asked, documents)


def context_of(cell: Cell, solo: bool, task: Task) -> Context:
    return Context(
        cell.policy(solo, task),
        cell.user_guidelines(bool(user_tools(cell, task))),
        sorted(cell.components),
        list(cell.expected_labels("assistant")),
        list(cell.expected_labels("user")),
    )


def _context_digests(
    cell: Cell, solo: bool, tasks: list[Task], documents: dict[str, Row]
) -> dict[str, str]:
    digests: dict[str, str] = {}
    known: dict[tuple[str, str], str] = {}  # most tasks share their texts
    for task in tasks:
        context = context_of(cell, solo, task)
        if (texts := (context.policy, context.user_guidelines)) not in known:
            digest, documents[digest] = document_row(context._asdict())
            known[texts] = digest
        digests[task.id] = known[texts]
    return digests


def _conditions(
    cell: Cell, tasks: list[Task], roles: ModelRoles, documents: dict[str, Row]
) -> Iterator[Condition]:
    for agent in roles.agents.values():
        solo = agent.is_solo
        agent_strategy(agent.strategy).check(cell)
        context_digests = _context_digests(cell, solo, tasks, documents)
        for user in (None,) if solo else roles.user_strategies:
            prompts = {
                f"agent {agent.strategy}": agent_strategy(agent.strategy).prompt_digest(cell)
            }
            if user:
                user_strategy(user).check(cell)
                prompts[f"user {user}"] = user_strategy(user).prompt_digest(cell)
            speaker = (roles.user.model, roles.user.args) if user else None
            identity = condition_identity(
                cell.id,
                cell.digest,
                cell.repairs.name,
                agent.label,
                agent.identity,
                speaker,
                prompts,
            )
            yield Condition(cell, agent, user, prompts, identity, context_digests)


def _accepted(condition: Condition, tasks: list[Task]) -> list[Task]:
    if accepted := list(filter(agent_strategy(condition.agent.strategy).accepts, tasks)):
        return accepted
    raise InputError(f"{condition.agent.strategy} takes none of the tasks of {condition.cell.id}.")


def _episode(
    settings: SweepSettings,
    roles: ModelRoles,
    condition: Condition,
    task_id: str,
    task_digest: str,
    trial: int,
    seed: int,
) -> Planned:
    agent, user = condition.agent, condition.user_strategy
    identity = episode_identity(condition.identity, task_digest, trial, seed)
    return Planned(
        episode_id=episode_id(settings.name, identity), sweep=settings.name, identity=identity,
        **condition.cell.id._asdict(), agent_label=agent.label, agent_llm=agent.route.model,
        agent_strategy=agent.strategy, user_llm=user and roles.user.model, user_strategy=user,
        task_id=task_id, trial=trial, seed=seed, task_digest=task_digest,
        context_digest=condition.context_digests[task_id], split=settings.task_split_name.lower(),
    )  # fmt: skip
