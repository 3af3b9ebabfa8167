"""From settings to episodes, in the order in which they run. Nothing here touches a store.

Tasks come in a seeded random order, each with all its cells, contestants and trials together, so
that a sweep stopped halfway still holds paired comparisons and whole sets of trials.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, get_args

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.user_profile import DUPLEX, NO_USER, SPEECH, TEXT, UserProfile
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.offers import user_tools
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.domains.messages import Side
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import plan_cells
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.localization.packs.task_file import name_some
from seatau_harness.localization.translation.outdated import refuse_outdated
from seatau_harness.metrics.rewards.judge import judged_assertions
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.providers.services import services_for
from seatau_harness.scheduler.planning.roles import AgentSpec, ModelRoles
from seatau_harness.scheduler.planning.sampling import chosen_tasks
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.identity import (
    condition_identity,
    episode_id,
    episode_identity,
    prompt_names,
)
from seatau_harness.store.rows import Row, document_row
from seatau_harness.store.schema import Planned
from seatau_harness.store.values import Context, digest_of

MOST_EPISODES = 5_000_000


class Condition(NamedTuple):
    """What all the episodes of one cell, contestant and user share."""

    cell: Cell
    agent: AgentSpec
    user: UserProfile
    prompts: dict[str, str]  # digests, of each strategy's and the persona's
    identity: str
    context_digests: dict[str, str]  # by task


class Trials(NamedTuple):
    """All the trials of one task under one condition."""

    condition: Condition
    task_id: str
    task_digest: str
    split: str
    seeds: list[int]  # one for each trial
    is_asked: bool  # it is of this shard, and of a contestant in `only`


# asyncio takes the repr of a sweep's result as it ends, and a large plan's would cost seconds.
@dataclass(frozen=True, repr=False)
class Plan:
    """A sweep's work. Its episodes are listed only when they are first needed."""

    settings: SweepSettings
    pack: Pack
    roles: ModelRoles
    cells: dict[CellId, Cell]
    conditions: list[Condition]
    trials: list[Trials]  # several parts of a sweep may name the same ones
    documents: dict[str, Row]

    @property
    def episodes(self) -> list[Planned]:
        """All that the settings describe."""
        return self._listed[0]

    @property
    def asked(self) -> list[Planned]:
        """The episodes of this shard, and of the contestants in `only`."""
        return self._listed[1]

    @cached_property
    def _listed(self) -> tuple[list[Planned], list[Planned]]:
        episodes: dict[str, Planned] = {}
        asked: dict[str, Planned] = {}
        for trials in self.trials:
            for trial in range(len(trials.seeds)):
                new = self._episode(trials, trial)
                episode = episodes.setdefault(new.episode_id, new)
                if trials.is_asked:
                    asked[episode.episode_id] = episode
        return list(episodes.values()), list(asked.values())

    @cached_property
    def one_of_each_task(self) -> list[Planned]:
        """One episode for each cell, task and split: enough to check the tasks by."""
        distinct = {(one.condition.cell.id, one.task_id, one.split): one for one in self.trials}
        return [self._episode(trials, 0) for trials in distinct.values()]

    @cached_property
    def digest(self) -> str:
        """A digest of all that the episodes' ids are made from."""
        parts = [(one.condition.identity, one.task_digest, one.seeds) for one in self.trials]
        return digest_of([self.settings.name, parts])

    def _episode(self, trials: Trials, trial: int) -> Planned:
        condition, task_id, task_digest, split, seeds, _ = trials
        name, agent, user = self.settings.name, condition.agent, condition.user
        identity = episode_identity(condition.identity, task_digest, trial, seeds[trial])
        return Planned(
            episode_id=episode_id(name, identity), sweep=name, identity=identity,
            **condition.cell.id._asdict(), agent_label=agent.label, agent_llm=agent.route.model,
            agent_strategy=agent.strategy, **user._asdict(),
            task_id=task_id, trial=trial, seed=seeds[trial],
            task_digest=task_digest, context_digest=condition.context_digests[task_id], split=split,
        )  # fmt: skip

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
            pack,
            key,
            repairs=repairs,
            components=components,
            retrieval=settings.retrieval,
            sound_scoring=settings.sound_scoring,
        )
        for key in chosen
    }


def trial_seeds(seed: int, trials: int) -> list[int]:
    """The reference's: all tasks of a trial share one."""
    draws = random.Random(seed)
    return [draws.randint(0, 1_000_000) for _ in range(trials)]


def make_plan(settings: SweepSettings, pack: Pack, roles: ModelRoles) -> Plan:
    cells = compile_cells(settings, pack)
    refuse_outdated(cells.values())
    searches = any(agent.route.provider != SCRIPTED for agent in roles.agents.values())
    services = services_for(cells.values(), settings, settings, searches=searches)
    roles = replace(roles, services=services)
    profiles = roles.profiles if not all(one.is_solo for one in roles.agents.values()) else ()
    roles = with_speech(roles, settings, pack, product(cells.values(), profiles))
    documents: dict[str, Row] = {}
    conditions: list[Condition] = []
    task_digests: dict[int, str] = {}  # cells share their task objects
    by_task: dict[tuple[str, str], list[tuple[Condition, str]]] = defaultdict(list)
    for cell in cells.values():
        tasks = chosen_tasks(cell, settings)
        for task in tasks:
            if id(task) not in task_digests:
                digest, documents[digest] = document_row(task.model_dump(mode="json"))
                task_digests[id(task)] = digest
        for condition in _conditions(cell, tasks, roles, settings, documents):
            conditions.append(condition)
            for task in _accepted(condition, tasks):
                by_task[cell.id.domain, task.id].append((condition, task_digests[id(task)]))

    part, parts = map(int, (settings.shard or "1/1").split("/"))
    seeds, split = trial_seeds(settings.seed, settings.num_trials), settings.task_split_name.lower()
    trials: list[Trials] = []
    order = sorted(by_task, key=lambda task: digest_of([settings.seed, *task]))
    for position, (domain, task_id) in enumerate(order):
        for condition, task_digest in by_task[domain, task_id]:
            is_chosen = not settings.only or condition.agent.label in settings.only
            is_asked = is_chosen and position % parts == part - 1
            trials.append(Trials(condition, task_id, task_digest, split, seeds, is_asked))
    refuse_too_many(trials)
    return Plan(settings, pack, roles, cells, conditions, trials, documents)


def with_speech(
    roles: ModelRoles, settings: SweepSettings, pack: Pack, runs: Iterable[tuple[Cell, UserProfile]]
) -> ModelRoles:
    """Return the roles with a voice for each language in which one of these users speaks."""
    languages: dict[str, bool] = defaultdict(bool)
    for cell, user in runs:
        if user.channel != TEXT:
            languages[cell.expected_language("user")] |= user.channel == SPEECH
    if not languages:
        return roles
    from seatau_harness.scheduler.planning.voices import speech_for

    return replace(roles, speech=speech_for(settings, pack, languages))


def count_episodes(trials: Iterable[Trials]) -> int:
    """Returns how many different episodes these are. Trials are numbered from 0 in every part."""
    most: dict[tuple[str, str], int] = {}
    for one in trials:
        key = one.condition.identity, one.task_digest
        most[key] = max(most.get(key, 0), len(one.seeds))
    return sum(most.values())


def refuse_too_many(trials: Iterable[Trials]) -> None:
    if (count := count_episodes(trials)) > MOST_EPISODES:
        raise InputError(f"That is {count:,} episodes; one sweep may have {MOST_EPISODES:,}.")


def context_of(cell: Cell, solo: bool, task: Task, persona: str, channel: str = TEXT) -> Context:
    guidelines = cell.persona(persona).after(cell.user_guidelines(bool(user_tools(cell, task))))
    return Context(
        cell.policy(solo, task) + speaking_instruction(cell, "assistant", channel),
        guidelines + speaking_instruction(cell, "user", channel),
        sorted(cell.components),
        list(cell.expected_labels("assistant")),
        list(cell.expected_labels("user")),
    )


def _context_digests(
    cell: Cell, user: UserProfile, tasks: list[Task], documents: dict[str, Row]
) -> dict[str, str]:
    digests: dict[str, str] = {}
    known: dict[tuple[str, str], str] = {}  # most tasks share their texts
    for task in tasks:
        context = context_of(cell, user.is_absent, task, user.persona, user.channel)
        if (texts := (context.policy, context.user_guidelines)) not in known:
            digest, documents[digest] = document_row(context._asdict())
            known[texts] = digest
        digests[task.id] = known[texts]
    return digests


def _conditions(
    cell: Cell,
    tasks: list[Task],
    roles: ModelRoles,
    settings: SweepSettings,
    documents: dict[str, Row],
) -> Iterator[Condition]:
    for agent in roles.agents.values():
        agent_strategy(agent.strategy).check(cell)
        for user in (NO_USER,) if agent.is_solo else roles.profiles:
            digests = {
                "agent": agent_strategy(agent.strategy).prompt_digest(cell),
                "persona": digest_of(cell.persona(user.persona).prompt),
            }
            if user.user_strategy:
                user_strategy(user.user_strategy).check(cell)
                digests["user"] = user_strategy(user.user_strategy).prompt_digest(cell)
            if roles.speech and user.channel != TEXT:
                told: object = [speaking_instruction(cell, side, SPEECH) for side in get_args(Side)]
                if user.channel == DUPLEX:
                    from seatau_harness.scheduler.planning.duplex import call_identity

                    told = call_identity(cell, agent, settings)
                voice = roles.speech.identity(cell.expected_language("user"))
                digests["channel"] = digest_of([told, voice])
            names = prompt_names(cell.id, agent.strategy, user)
            prompts = {name: digests[whose] for whose, name in names.items()}
            identity = condition_identity(
                cell.id,
                cell.digest,
                cell.repairs.name,
                agent.label,
                agent.identity,
                user,
                roles.users[user.user_llm].args if user.user_llm else None,
                prompts,
            )
            context_digests = _context_digests(cell, user, tasks, documents)
            yield Condition(cell, agent, user, prompts, identity, context_digests)


def _accepted(condition: Condition, tasks: list[Task]) -> list[Task]:
    if condition.user.channel == DUPLEX and (begun := [task.id for task in tasks if task.history]):
        raise InputError(
            f"A duplex call cannot start in the middle of a conversation, as the "
            f"{name_some('task', begun)} of {condition.cell.id} would. Use --task-ids."
        )
    if accepted := list(filter(agent_strategy(condition.agent.strategy).accepts, tasks)):
        return accepted
    raise InputError(f"{condition.agent.strategy} takes none of the tasks of {condition.cell.id}.")
