"""How a remote agent is told its prompt, its tools and their results, in plain text."""

import json

from seatau_harness.agents.session import AgentSession
from seatau_harness.agents.text_calls import Calls
from seatau_harness.conversation.agents.textual import RESPOND

BRIEFING = """\
{system_prompt}

These are your tools:
{tools}

If you can use MCP, call them at the address below, and reply in plain text to write to the user. \
If not, reply with one JSON object between <json> and </json>. To call a tool:
<json>{{"name": "the tool's name", "arguments": {{"its argument": "a value"}}}}</json>
The next message will then hold its result. To write to the user:
<json>{{"name": "respond", "arguments": {{"content": "your message"}}}}</json>

MCP address: {url}

The conversation before the user's message:
{history}

User message:"""
# Agents that were written for AgentBeats' tau2 evaluator split the text at these four headings.
AGENTBEATS_BRIEFING = """\
{system_prompt}

Here's a list of tools you can use (you can use at most one tool at a time):
{tools}

Additionally, you can respond to the user with the following call:

{respond}


Please respond in JSON format.
Each reply is one object, with the "name" of one of these functions and its "arguments", such as:
{{"name": "respond", "arguments": {{"content": "your message"}}}}


Now here are the user messages:
{history}"""
RESPOND_SCHEMA = {
    "type": "function",
    "function": {
        "name": RESPOND,
        "description": "Write to the user.",
        "parameters": {
            "properties": {"content": {"description": "Your message.", "type": "string"}},
            "required": ["content"],
            "type": "object",
        },
    },
}


class Framing:
    """The harness's own. Each method returns the text parts of one message."""

    def opening(self, session: AgentSession, url: str) -> list[str]:
        briefing = BRIEFING.format(
            system_prompt=session.system_prompt,
            tools=json.dumps(session.tools, ensure_ascii=False),
            url=url,
            history=json.dumps(session.messages[:-1], ensure_ascii=False),
        )
        return [briefing, session.first_message]

    def results(self, calls: Calls, results: list[str]) -> list[str]:
        return [f"Tool call result:\n{result}" for result in results]


class AgentBeatsFraming(Framing):
    """That of AgentBeats' tau2 evaluator: one part a message, and a lone result as it is."""

    def opening(self, session: AgentSession, url: str) -> list[str]:
        briefing = AGENTBEATS_BRIEFING.format(
            system_prompt=session.system_prompt,
            tools=json.dumps(session.tools, ensure_ascii=False, indent=2),
            respond=json.dumps(RESPOND_SCHEMA, indent=2),
            history="\n".join(one["content"] for one in session.messages if one.get("content")),
        )
        return [briefing]

    def results(self, calls: Calls, results: list[str]) -> list[str]:
        if len(results) == 1:
            return results
        named = zip(calls, results, strict=False)  # there are none once the conversation is over
        return ["\n".join(f"Tool '{name}' result: {result}" for (name, _), result in named)]


FRAMINGS = {"default": Framing(), "agentbeats": AgentBeatsFraming()}
