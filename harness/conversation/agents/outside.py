"""Agents that no model of ours plays. These classes say only what each is told."""

from typing import ClassVar

from seatau_harness.conversation.agents.native import Agent, SoloAgent
from seatau_harness.conversation.chat import Tools
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.strategy import Prompts
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.cells.scenario_text import render_scenario

TICKET_INSTRUCTION = """
You are a customer service agent, and work from the ticket below, within the policy. The customer
cannot be reached. The ticket says who they are, what they want and how they would answer, so take
what it asks for as confirmed. Use your tools until nothing is left to do. Then write one message
for the customer, with all that they should be told, and end it with ###STOP###. Write nothing
before that.
"""


class OutsideAgent(Agent):
    """An agent function or a remote agent. It is told what the default agent is."""

    name = "outside"


class Caller(Agent):
    """Whoever plays the agent in an environment, who may also end the conversation."""

    name = "caller"

    def offered_tools(self) -> Tools:
        return agent_tools(self.cell, done=True)


class SoloCaller(SoloAgent):
    """The same without a user. Where the benchmark has no ticket, the scenario is the ticket."""

    name = "caller_solo"
    prompts: ClassVar[Prompts] = {"scenario_ticket_instruction": TICKET_INSTRUCTION}

    @classmethod
    def accepts(cls, task: Task) -> bool:
        return all(m.role == "tool" or (m.role != "user" and m.tool_calls) for m in task.history)

    def system_prompt(self) -> str:
        if is_benchmarks_solo(self.cell, self.task):
            return super().system_prompt()
        return self.prompt(
            self.cell,
            "solo_agent_system",
            agent_instruction=self.prompt(self.cell, "scenario_ticket_instruction"),
            domain_policy=self.cell.policy(self.cell.domain.supports_solo, self.task),
            ticket=ticket_of(self.task),
        )


def is_benchmarks_solo(cell: Cell, task: Task) -> bool:
    return cell.domain.supports_solo and task.ticket is not None


def ticket_of(task: Task) -> str:
    return render_scenario(task) if task.ticket is None else task.ticket


UNPLAYED = {agent.name: agent for agent in (OutsideAgent, Caller, SoloCaller)}
