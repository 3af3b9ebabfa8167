# mypy: disable-error-code="misc"
"""An arena as an environment of `verifiers` 0.4: a taskset, a harness and an env.

The harness runs in this process, and asks the policy through the endpoint that `verifiers` gives
it, so the trace holds every token. An outage of the user or the judge fails the rollout, and never
becomes a reward. Neither a task's data nor a trace holds the task's answers.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import verifiers.v1 as vf
from openai import AsyncOpenAI, BadRequestError
from verifiers.v1.runtimes import ProgramResult

from seatau_harness.common.errors import InputError
from seatau_harness.gym.arena import Arena
from seatau_harness.gym.episode import Episode

__all__ = ["SeaTauEnv", "SeaTauHarness", "SeaTauTaskset"]

REWARD = "seatau"
NO_PROMPT = "The simulated user opens the conversation."  # never sent
# `verifiers` makes harnesses from their settings alone, so the env hands its arena over here.
_arena: ContextVar[Arena] = ContextVar("arena")


class SeaTauData(vf.TaskData):
    cell: str
    task_id: str


class SeaTauTask(vf.Task[SeaTauData]):
    pass


class SeaTauTasksetConfig(vf.TasksetConfig):
    arena: dict[str, Any]
    """The arguments of `Arena`, such as `domains`, `languages` and `user_llm`."""


class SeaTauTaskset(vf.Taskset[SeaTauTask, SeaTauTasksetConfig]):
    @cached_property
    def arena(self) -> Arena:
        arena = Arena(**self.config.arena)
        if arena.settings.plays != "agent":
            raise InputError("In verifiers, the policy plays the agent.")
        return arena

    def load(self) -> Iterator[SeaTauTask]:
        for cell, task in self.arena.entries:
            data = SeaTauData(id=f"{cell}/{task.id}", cell=cell, task_id=task.id, prompt=NO_PROMPT)
            yield SeaTauTask(data, self.config.task)


class SeaTauHarness(vf.Harness[vf.HarnessConfig]):
    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: SeaTauData,
    ) -> ProgramResult:
        episode = await _arena.get().start(cell=data.cell, task_id=data.task_id)
        system = {"role": "system", "content": data.system_prompt or episode.info["system_prompt"]}
        async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as policy:
            try:
                reward = await _roll_out(episode, [system], policy, ctx.model, trace)
            except BadRequestError:
                if trace.stop_condition is None:
                    raise
                reward = 0.0  # it has met a limit on turns or tokens, as if on steps
        trace.record_reward(REWARD, reward)
        if (share := episode.info.get("agent_language_correctness")) is not None:
            trace.record_metric("agent_language_correctness", share)
        return ProgramResult(exit_code=0, stdout="", stderr="")


async def _roll_out(
    episode: Episode, chat: list[Any], policy: AsyncOpenAI, model: str, trace: vf.Trace
) -> float:
    chat += episode.info["messages"]
    while True:
        said = None
        if not episode.info["termination_reason"]:
            tools = episode.info["tools"]
            reply = await policy.chat.completions.create(model=model, messages=chat, tools=tools)
            said = reply.choices[0].message.model_dump(exclude_none=True)
        step = await episode.step(said and {"content": None} | said)
        if episode.done:
            trace.stop(step.info["termination_reason"])
            return step.reward
        if not step.info["messages"]:  # an empty or malformed reply scores 0, as in a sweep
            trace.stop("agent_error")
            return 0.0
        # The policy's own message goes back as it came, so that the trace stays one branch.
        chat += [said, *step.info["messages"][1:]]


class SeaTauEnvConfig(vf.EnvConfig):
    agent: vf.AgentConfig = vf.AgentConfig(runtime=vf.SubprocessConfig())
    """The policy. Its loop needs no sandbox."""


class SeaTauEnv(vf.Env[SeaTauEnvConfig]):
    async def run(self, task: SeaTauTask, agents: vf.Agents) -> None:
        _arena.set(self.taskset.arena)
        await agents.agent.run(task)

    async def stop(self) -> None:
        await self.taskset.arena.close()
