"""An agent that checks each change against the policy before it makes it.

From this folder:

    seatau-harness sweep --data starter --scenarios english --agent careful_agent:CarefulAgent \\
        --agent-llm scripted/gold --user-llm scripted/gold --judge-llm scripted/gold
"""

from seatau_harness import Agent, UnusableReply


class CarefulAgent(Agent):
    def turn(self):
        draft = yield from self.draft()
        tools = self.cell.domain.agent_tools
        for call in draft.tool_calls:
            if call.name in tools and tools[call.name].kind == "write":
                question = (
                    f"{self.cell.policy()}\n\nCould this policy allow the call "
                    f"{call.name} with {call.arguments}? Answer yes or no."
                )
                if not (yield from self.ask(question, yes_or_no, scripted="yes")):
                    return (yield from self.draft(f"The policy forbids that {call.name} call."))
        return draft


def yes_or_no(text):
    word = text.strip(" \n.*").lower()
    if word not in ("yes", "no"):
        raise UnusableReply("The answer is neither yes nor no")
    return word == "yes"
