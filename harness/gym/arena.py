"""The async form: any number of episodes of any cells, under one set of limits and one cache."""

from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any, Self

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.agents.outside import (
    Caller,
    SoloCaller,
    is_benchmarks_solo,
    ticket_of,
)
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.conversation.strategy import Strategy
from seatau_harness.domains.tasks import Task
from seatau_harness.gym.cells import CellTask, cells_of, entries_of, task_of
from seatau_harness.gym.episode import Episode, Stage
from seatau_harness.gym.models import Models
from seatau_harness.gym.recorder import Recorder
from seatau_harness.gym.rewards import RewardFunctions, Rewards
from seatau_harness.gym.settings import GymSettings
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.services import services_for
from seatau_harness.settings.files import load_dotenv

SEEDS = 2**31  # what providers accept


class Arena:
    """Takes the same arguments as the Gymnasium environments. Use it with `async with`."""

    _models_type = Models

    def __init__(
        self,
        *,
        data: Pack | Path | str | None = None,
        tasks: Iterable[Task | Json] | None = None,
        reward_functions: RewardFunctions = (),
        **options: Any,
    ) -> None:
        load_dotenv()
        if data is not None and not isinstance(data, Pack):
            options["data"] = data
        self.settings = settings = GymSettings.parse(options)
        if not isinstance(data, Pack):
            data = locate_pack(
                settings.data, fetch=True, lid_model=settings.lid_model, edition=settings.edition
            )
        self.cells = cells_of(data.under(settings.edition), settings)
        self.cell = next(iter(self.cells.values()))
        self._plays_agent = settings.plays == "agent"
        partner = self._partner()
        self.entries = entries_of(self.cells, settings, tasks)
        self.tasks = [entry.task for entry in self.entries]
        self._in_cell = grouped(self.entries, lambda entry: entry.cell)
        self._with_id = grouped(self.entries, lambda entry: entry.task.id)
        self._rules = Rules(
            settings.max_steps,
            settings.max_errors,
            settings.enforce_communication_protocol,
            settings.carry_reasoning,
        )
        cells = self.cells.values()
        gets_tools = partner.uses_tools and (
            not self._plays_agent or any(cell.user_schemas for cell in cells)
        )
        searches = self._plays_agent or not is_scripted(settings.agent_llm)
        services = services_for(cells, settings, settings, searches=searches)
        recorder = Recorder(settings, cells, self._rules) if settings.record else None
        self._stage = Stage(
            "assistant" if self._plays_agent else "user",
            self._models_type(settings, recorder, services, partner_uses_tools=gets_tools),
            Rewards(reward_functions, settings.lid_model),
            settings.all_messages_as_observation,
        )
        if settings.task_id is not None:
            self._by_id(settings.task_id, None)

    def __len__(self) -> int:
        return len(self.entries)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Commit the stored replies and close the connections."""
        await self._stage.models.close()

    async def start(
        self,
        *,
        task_index: int | None = None,
        task_id: str | int | None = None,
        task: Task | Json | None = None,
        cell: str | None = None,
        seed: int | None = None,
    ) -> Episode:
        """A new episode, at the caller's first turn. The seed picks what is not named."""
        settings = self.settings
        seed = Random().randrange(SEEDS) if seed is None else int(seed) % SEEDS
        name, chosen = self._choose(task_index, task_id, task, cell, seed)
        dialogue = Dialogue(
            self.cells[name],
            chosen,
            agent=None if self._plays_agent else settings.agent,
            user=settings.user if self._plays_agent else None,
            persona=settings.persona,
            rules=self._rules,
            solo=settings.solo_mode,
        )
        episode = Episode(self._stage, dialogue, seed, self._config(self.cells[name], chosen))
        await episode.open()
        return episode

    def _partner(self) -> type[Strategy]:
        settings = self.settings
        partner = (
            user_strategy(settings.user) if self._plays_agent else agent_strategy(settings.agent)
        )
        if partner.solo:
            raise InputError(f"The agent {partner.name!r} works alone: there is no user to play.")
        for cell in self.cells.values():
            partner.check(cell)
            cell.persona(settings.persona)
            cell.policy(settings.solo_mode and cell.domain.supports_solo)
        return partner

    def _choose(
        self,
        index: int | None,
        task_id: str | int | None,
        task: Task | Json | None,
        cell: str | None,
        seed: int,
    ) -> CellTask:
        if sum(choice is not None for choice in (index, task_id, task)) > 1:
            raise InputError("Give only one of task_index, task_id and task.")
        if cell is not None and cell not in self.cells:
            raise unknown("cell", cell, self.cells)
        if task is not None:
            if cell is None and len(self.cells) > 1:
                raise InputError("Say with `cell` where your own task is to be played.")
            return CellTask(cell or str(self.cell.id), task_of(task))
        entries = self._in_cell[cell] if cell else self.entries
        if index is not None:
            if index not in range(count := len(entries)):
                raise InputError(f"task_index {index!r} is not between 0 and {count - 1}.")
            return entries[index]
        task_id = self.settings.task_id if task_id is None else task_id
        return Random(seed).choice(entries if task_id is None else self._by_id(str(task_id), cell))

    def _by_id(self, task_id: str, cell: str | None) -> list[CellTask]:
        if found := [one for one in self._with_id.get(task_id, ()) if cell in (None, one.cell)]:
            return found
        ids = {one.task.id: None for one in self.entries if cell in (None, one.cell)}
        raise unknown(f"{self.settings.task_split_name} task", task_id, ids)

    def _config(self, cell: Cell, task: Task) -> Json:
        """What the caller's side is told at the start. Never the expected actions."""
        solo = self.settings.solo_mode
        side = user_strategy("llm") if not self._plays_agent else SoloCaller if solo else Caller
        told = side(cell, task, self._rules)
        config: Json = {
            "cell": str(cell.id),
            "task_id": task.id,
            "policy": cell.policy(solo and cell.domain.supports_solo, task),
            "system_prompt": told.system_prompt(),
            "tools": told.tools.schemas if told.tools else [],
        }
        if solo:
            config |= {"ticket": ticket_of(task), "is_benchmark": is_benchmarks_solo(cell, task)}
        if not self._plays_agent:
            config |= {"user_tools": config["tools"], "agent_tools": agent_tools(cell).schemas}
        return config
