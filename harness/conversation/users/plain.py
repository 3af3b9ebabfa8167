"""The benchmark's simulated user."""

from typing import ClassVar

from seatau_harness.conversation.chat import Tools
from seatau_harness.conversation.offers import user_tools
from seatau_harness.conversation.strategy import Prompts, Strategy
from seatau_harness.localization.cells.scenario_text import render_scenario
from seatau_harness.localization.packs.personas import NO_PERSONA, Persona


class User(Strategy):
    """The default user, and the class to extend: guidelines, a scenario, one request a turn."""

    name = "llm"
    side = "user"
    role = "user"
    prompts: ClassVar[Prompts] = dict.fromkeys(["user_system"])
    persona: Persona = NO_PERSONA

    def adopt(self, persona: Persona) -> None:
        """Add a persona to the system prompt, whichever subclass wrote that."""
        self.persona = persona
        self.instruct(persona.after(""))

    def system_prompt(self) -> str:
        scenario = [self.cell.user_instruction, render_scenario(self.task)]
        guidelines = self.cell.user_guidelines(bool(self.tools))
        return self.prompt(
            self.cell,
            "user_system",
            global_user_sim_guidelines_with_persona=guidelines,
            global_user_sim_guidelines=guidelines,  # the slot's name in tau2-bench 0.x
            instructions="\n\n".join(filter(None, scenario)),
        )

    def offered_tools(self) -> Tools | None:
        return user_tools(self.cell, self.task)
