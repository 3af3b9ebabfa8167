"""The benchmark's three agents, which use the model's native tool calling."""

from typing import ClassVar

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.conversation.chat import Reply, Tools
from seatau_harness.conversation.conversation import DONE
from seatau_harness.conversation.offers import DONE_DESCRIPTION, DONE_PROMPT, agent_tools
from seatau_harness.conversation.strategy import Prompts, Strategy
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Action, Task
from seatau_harness.localization.cells.cell import Cell

STEP_LABELS = {
    "assistant": "Perform the following action",
    "user": "Instruct the user to perform the following action",
}


class Agent(Strategy):
    """The default agent, and the class to extend: the policy, the tools, one request a turn."""

    name = "llm_agent"
    side = "assistant"
    role = "agent"
    prompts: ClassVar[Prompts] = dict.fromkeys(["agent_system", "agent_instruction"])

    def system_prompt(self) -> str:
        cell, policy = self.cell, self.cell.policy(task=self.task)
        return cell.pack.share(("agent prompt", policy), lambda: _system_prompt(cell, policy))

    def offered_tools(self) -> Tools | None:
        return agent_tools(self.cell, solo=self.solo, done=self.solo)


def _system_prompt(cell: Cell, policy: str) -> str:
    instruction = Agent.prompt(cell, "agent_instruction")
    return Agent.prompt(cell, "agent_system", agent_instruction=instruction, domain_policy=policy)


class OraclePlanAgent(Agent):
    """Is told the expected actions. A task that it fails is suspect, or the user is."""

    name = "llm_agent_gt"
    prompts: ClassVar[Prompts] = dict.fromkeys(
        ["oracle_plan_agent_system", "oracle_plan_agent_instruction"]
    )

    @classmethod
    def accepts(cls, task: Task) -> bool:
        return bool(task.actions)

    def system_prompt(self) -> str:
        steps = (_step(number, action) for number, action in enumerate(self.task.actions, 1))
        return self.prompt(
            self.cell,
            "oracle_plan_agent_system",
            agent_instruction=self.prompt(self.cell, "oracle_plan_agent_instruction"),
            domain_policy=self.cell.policy(task=self.task),
            resolution_steps="\n".join(steps),
        )


def _step(number: int, action: Action) -> str:
    arguments = ", ".join(f"{name}={value}" for name, value in action.arguments.items())
    return f"[Step {number}] {STEP_LABELS[action.requestor]}: {action.name}({arguments})."


class SoloAgent(Agent):
    """Works from a ticket with both sides' tools and no user, until it calls `done`."""

    name = "llm_agent_solo"
    solo = True
    prompts: ClassVar[Prompts] = {
        "solo_agent_system": None,
        "solo_agent_instruction": None,
        DONE_PROMPT: DONE_DESCRIPTION,
    }

    @classmethod
    def accepts(cls, task: Task) -> bool:
        if task.initial_state is None:
            return task.ticket is not None and bool(task.actions)
        return all(m.role == "tool" or (m.role != "user" and m.tool_calls) for m in task.history)

    @classmethod
    def check(cls, cell: Cell) -> None:
        if not cell.domain.supports_solo:
            raise InputError(f"The domain {cell.domain.name!r} has no solo mode.")
        super().check(cell)

    def system_prompt(self) -> str:
        instruction = self.prompt(self.cell, "solo_agent_instruction", stop_function_name=DONE)
        return self.prompt(
            self.cell,
            "solo_agent_system",
            agent_instruction=instruction,
            domain_policy=self.cell.policy(solo=True),
            ticket=self.task.ticket,
        )

    def read(self, reply: Reply) -> Message:
        if not reply.tool_calls:
            raise UnusableReply("In solo mode there is nobody to talk to: a reply must call a tool")
        return super().read(reply)
