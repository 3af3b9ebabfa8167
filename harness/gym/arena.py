"""The async form: any number of episodes of one cell, under one set of limits and one cache."""

from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any, Self

from pydantic import ValidationError

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Dialogue, agent_strategy, user_strategy
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.strategy import Strategy
from seatau_harness.datasets.locate import locate_pack
from seatau_harness.domains.tasks import Task
from seatau_harness.gym.episode import Episode, Stage
from seatau_harness.gym.models import Models
from seatau_harness.gym.rewards import RewardFunctions, Rewards
from seatau_harness.gym.settings import GymSettings
from seatau_harness.localization.cell import Cell, compile_cell, plan_cells
from seatau_harness.localization.layout import ENGLISH
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.protocol import Repairs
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
        pack = (
            data
            if isinstance(data, Pack)
            else locate_pack(settings.data, fetch=True, lid_model=settings.lid_model)
        )
        self.cell = cell = _cell(pack, settings)
        self._plays_agent = settings.plays == "agent"
        partner = self._partner()
        self.tasks = self._tasks(tasks)
        self._ids = {task.id: task for task in self.tasks}
        self._rules = Rules(
            settings.max_steps,
            settings.max_errors,
            settings.enforce_communication_protocol,
            settings.carry_reasoning,
        )
        gets_tools = partner.uses_tools and (not self._plays_agent or bool(cell.user_schemas))
        self._stage = Stage(
            "assistant" if self._plays_agent else "user",
            self._models_type(settings, partner_uses_tools=gets_tools),
            Rewards(reward_functions, settings.lid_model),
            settings.all_messages_as_observation,
        )
        if settings.task_id is not None:
            self._by_id(settings.task_id)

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
        seed: int | None = None,
    ) -> Episode:
        """A new episode, at the caller's first turn. The seed picks a task if none is named."""
        settings = self.settings
        seed = Random().randrange(SEEDS) if seed is None else int(seed) % SEEDS
        chosen = self._choose(task_index, task_id, task, seed)
        dialogue = Dialogue(
            self.cell,
            chosen,
            agent=None if self._plays_agent else settings.agent,
            user=settings.user if self._plays_agent else None,
            rules=self._rules,
            solo=settings.solo_mode,
        )
        episode = Episode(self._stage, dialogue, seed, self._config(chosen))
        await episode.open()
        return episode

    def _partner(self) -> type[Strategy]:
        settings = self.settings
        partner = (
            user_strategy(settings.user) if self._plays_agent else agent_strategy(settings.agent)
        )
        if partner.solo:
            raise InputError(f"The agent {partner.name!r} works alone: there is no user to play.")
        partner.check(self.cell)
        self.cell.policy(settings.solo_mode)
        return partner

    def _tasks(self, given: Iterable[Task | Json] | None) -> list[Task]:
        settings = self.settings
        if given is not None:
            tasks = [_task(task) for task in given]
        else:
            agent = "llm_agent_solo" if settings.solo_mode else settings.agent
            accepts = agent_strategy(agent).accepts
            tasks = list(filter(accepts, self.cell.tasks(settings.task_split_name)))
        if not tasks:
            raise InputError(f"There is no task to play in {self.cell.id}.")
        return tasks

    def _choose(
        self, index: int | None, task_id: str | int | None, task: Task | Json | None, seed: int
    ) -> Task:
        if sum(choice is not None for choice in (index, task_id, task)) > 1:
            raise InputError("Give only one of task_index, task_id and task.")
        if task is not None:
            return _task(task)
        if index is not None:
            if index not in range(count := len(self.tasks)):
                raise InputError(f"task_index {index!r} is not between 0 and {count - 1}.")
            return self.tasks[index]
        task_id = self.settings.task_id if task_id is None else task_id
        return Random(seed).choice(self.tasks) if task_id is None else self._by_id(str(task_id))

    def _by_id(self, task_id: str) -> Task:
        if task_id not in self._ids:
            raise unknown(f"{self.settings.task_split_name} task", task_id, self._ids)
        return self._ids[task_id]

    def _config(self, task: Task) -> Json:
        """What the caller's side is told at the start. Never the expected actions."""
        cell, solo = self.cell, self.settings.solo_mode
        config: Json = {"task_id": task.id, "policy": cell.policy(solo)}
        if self._plays_agent:
            config["tools"] = agent_tools(cell, solo=solo, done=True).schemas
            strategy = agent_strategy("llm_agent_solo" if solo else "llm_agent")
            config["system_prompt"] = strategy(cell, task, self._rules).system_prompt()
            return config | ({"ticket": task.ticket} if solo else {})
        user = user_strategy("llm")(cell, task, self._rules)
        tools = user.tools.schemas if user.tools else []
        return config | {
            "system_prompt": user.system_prompt(),
            "tools": tools,
            "user_tools": tools,
            "agent_tools": agent_tools(cell).schemas,
        }


def _cell(pack: Pack, settings: GymSettings) -> Cell:
    """A language alone means the fully translated scenario, and a mix alone `l2_tools`."""
    language, mix = pack.language(settings.language or ENGLISH).code, settings.tool_mix
    if mix and language != ENGLISH:
        raise InputError("Give a language or a tool_mix, not both.")
    implied = "l2_tools" if mix else "english" if language == ENGLISH else "l2_domain"
    scenario, mixes = settings.scenario or implied, [mix] if mix else []
    [cell_id] = plan_cells(pack, [scenario], [settings.domain], [language], mixes)
    if mix and not cell_id.tool_mix:
        raise InputError(f"The scenario {cell_id.scenario} takes no tool_mix.")
    repairs = Repairs.of(settings.protocol, settings.repairs)
    return pack.share(
        ("cell", cell_id, repairs), lambda: compile_cell(pack, cell_id, repairs=repairs)
    )


def _task(given: Task | Json) -> Task:
    try:
        return given if isinstance(given, Task) else Task.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "it"
        raise InputError(f"That is not a task. {place}: {problem['msg']}") from None
