"""From settings to episodes, in the order in which they run. Nothing here touches a store.

Tasks come in a seeded random order, each with all its cells, contestants and trials together, so
that a sweep stopped halfway still holds paired comparisons and whole sets of trials.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import agent_strategy, user_strategy
from seatau_harness.domains.errors import InputError
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cell import Cell, CellId, compile_cell, plan_cells
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.protocol import Repairs
from seatau_harness.metrics.judge import judged_assertions
from seatau_harness.scheduler.cast import Cast, Entrant
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.records import Context, Planned, digest_of
from seatau_harness.store.rows import Row, document_row

MOST_EPISODES = 5_000_000


class Lineup(NamedTuple):
    """What all the episodes of one cell, contestant and user strategy share."""

    cell: Cell
    entrant: Entrant
    user_strategy: str | None
    prompts: dict[str, str]  # strategy: digest of its prompts
    identity: str
    context_digest: str


@dataclass(frozen=True)
class Plan:
    settings: SweepSettings
    pack: Pack
    cast: Cast
    cells: dict[CellId, Cell]
    lineups: list[Lineup]
    episodes: list[Planned]  # all that the settings describe
    asked: list[Planned]  # those of this shard, and of the contestants in `only`
    documents: dict[str, Row]

    def is_judged(self, episode: Planned) -> bool:
        return bool(judged_assertions(self.cells[cell_of(episode)].task(episode.task_id)))


def cell_of(episode: Planned) -> CellId:
    return CellId(episode.scenario, episode.domain, episode.language, episode.tool_mix)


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
    return {key: compile_cell(pack, key, repairs=repairs, components=components) for key in chosen}


def trial_seeds(seed: int, trials: int) -> list[int]:
    """The reference's: all tasks of a trial share one."""
    draws = random.Random(seed)
    return [draws.randint(0, 1_000_000) for _ in range(trials)]


def make_plan(settings: SweepSettings, pack: Pack, cast: Cast) -> Plan:
    cells = compile_cells(settings, pack)
    documents: dict[str, Row] = {}
    lineups: list[Lineup] = []
    task_digests: dict[int, str] = {}  # cells share their task objects
    by_task: dict[tuple[str, str], list[tuple[Lineup, str]]] = defaultdict(list)
    for cell in cells.values():
        tasks = cell.tasks(settings.task_split_name, settings.task_ids, settings.num_tasks)
        for task in tasks:
            if id(task) not in task_digests:
                digest, documents[digest] = document_row(task.model_dump(mode="json"))
                task_digests[id(task)] = digest
        for lineup in _lineups(cell, cast, documents):
            lineups.append(lineup)
            for task in _accepted(lineup, tasks):
                by_task[cell.id.domain, task.id].append((lineup, task_digests[id(task)]))
    if (count := sum(map(len, by_task.values())) * settings.num_trials) > MOST_EPISODES:
        raise InputError(f"That is {count:,} episodes; one sweep may have {MOST_EPISODES:,}.")

    part, parts = map(int, (settings.shard or "1/1").split("/"))
    seeds = trial_seeds(settings.seed, settings.num_trials)
    episodes: list[Planned] = []
    asked: list[Planned] = []
    order = sorted(by_task, key=lambda task: digest_of([settings.seed, *task]))
    for position, (domain, task_id) in enumerate(order):
        together = [
            _episode(settings.name, cast, lineup, task_id, task_digest, trial, seed)
            for lineup, task_digest in by_task[domain, task_id]
            for trial, seed in enumerate(seeds)
        ]
        episodes += together
        if position % parts == part - 1:
            asked += (e for e in together if not settings.only or e.agent_label in settings.only)
    return Plan(settings, pack, cast, cells, lineups, episodes, asked, documents)


def _lineups(cell: Cell, cast: Cast, documents: dict[str, Row]) -> Iterator[Lineup]:
    for entrant in cast.entrants.values():
        solo = entrant.is_solo
        agent_strategy(entrant.strategy).check(cell)
        context = Context(
            cell.policy(solo),
            cell.user_guidelines(bool(cell.user_schemas)),
            sorted(cell.components),
            list(cell.expected_labels("assistant")),
            list(cell.expected_labels("user")),
        )
        context_digest, documents[context_digest] = document_row(context._asdict())
        for user in (None,) if solo else cast.user_strategies:
            prompts = {
                f"agent {entrant.strategy}": agent_strategy(entrant.strategy).prompt_digest(cell)
            }
            if user:
                user_strategy(user).check(cell)
                prompts[f"user {user}"] = user_strategy(user).prompt_digest(cell)
            who = [entrant.label, entrant.identity, user and [cast.user.model, cast.user.args]]
            identity = digest_of([list(cell.id), cell.digest, cell.repairs.name, who, prompts])
            yield Lineup(cell, entrant, user, prompts, identity, context_digest)


def _accepted(lineup: Lineup, tasks: list[Task]) -> list[Task]:
    if accepted := list(filter(agent_strategy(lineup.entrant.strategy).accepts, tasks)):
        return accepted
    raise InputError(f"{lineup.entrant.strategy} takes none of the tasks of {lineup.cell.id}.")


def _episode(
    sweep: str, cast: Cast, lineup: Lineup, task_id: str, task_digest: str, trial: int, seed: int
) -> Planned:
    entrant, user = lineup.entrant, lineup.user_strategy
    identity = digest_of([lineup.identity, task_digest, trial, seed])
    return Planned(
        digest_of([sweep, identity]), sweep, identity, *lineup.cell.id,
        entrant.label, entrant.route.model, entrant.strategy, user and cast.user.model, user,
        task_id, trial, seed, task_digest, lineup.context_digest,
    )  # fmt: skip
