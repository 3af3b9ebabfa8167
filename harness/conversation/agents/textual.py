"""Agents for models without tool calling: tools are listed in the prompt and called in text.

The model's whole reply stays in its own chat. Only the action enters the transcript, so a reply
whose thought cannot be told from its message is refused rather than delivered.
"""

import json
import re
from typing import ClassVar

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.agents.native import Agent
from seatau_harness.conversation.chat import Reply
from seatau_harness.conversation.labels import THOUGHT, after_thinking, label
from seatau_harness.conversation.strategy import Prompts
from seatau_harness.conversation.wire import MAX_ARGUMENT_CHARACTERS, Draft, checked_arguments
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.localization.cells.cell import Cell

RESPOND = "respond"
RESULT = "API output: "
ACTION = label("Action")
OBJECT = re.compile(r'\{\s{0,40}"(?:name|arguments)"')
LABELLED_OBJECT = re.compile(rf"{ACTION.pattern}[\s`]{{0,40}}(?:json\s{{0,40}})?(?=\{{)(?!.\\)")

_ACTIONS = """
The action is one valid JSON object with the keys "name" and "arguments". To use a tool, give its
name and its arguments. The next message will then start with "API output:" and hold the result,
which the customer does not see. To write to the customer, use this action:

{"name": "respond", "arguments": {"content": "your message"}}

Take one action per reply, and write nothing after it. Keep the labels, the keys and the names of
tools exactly as shown, whatever language you speak with the customer.
"""
ACT_INSTRUCTION = f"""
Write every reply in this form:

Action:
<the action>
{_ACTIONS}"""
REACT_INSTRUCTION = f"""
Think before you act. Write every reply in this form:

Thought:
<a few lines on what you know and what should happen next; the customer never sees them>
Action:
<the action>
{_ACTIONS}"""


class ActAgent(Agent):
    name = "act"
    uses_tools = False
    instruction: ClassVar[str] = "act_agent_instruction"
    preamble: ClassVar[str] = ""  # of the turns that the model did not write, such as the greeting
    prompts: ClassVar[Prompts] = {instruction: ACT_INSTRUCTION}

    @classmethod
    def check(cls, cell: Cell) -> None:
        if RESPOND in cell.domain.agent_tools:
            raise InputError(f"The agent {cls.name!r} cannot use a tool named {RESPOND!r}.")
        super().check(cell)

    def system_prompt(self) -> str:
        parts = self.cell, super().system_prompt(), self.prompt(self.cell, self.instruction)
        return self.cell.pack.share(("tools in prompt", *parts), lambda: _with_tools(*parts))

    def offered_tools(self) -> None:
        return None

    def read(self, reply: Reply) -> Message:
        name, arguments = _action(after_thinking(reply.content or ""))
        private: Json = {"role": "assistant", "content": reply.content}
        if self.rules.carry_reasoning:
            private |= reply.carried
        if name != RESPOND:
            call = ToolCall(f"call_{len(self.chat.parts)}", name, arguments)
            return Draft("assistant", None, (call,), private=private)
        if not isinstance(content := arguments.get("content"), str):
            raise UnusableReply(f'The action "{RESPOND}" has no text under "content"')
        return Draft("assistant", content, private=private)

    def write(self, message: Message) -> Json:
        if message.role == "tool":
            return {"role": "user", "content": f"{RESULT}{message.content}"}
        if message.role == "user":
            return super().write(message)
        actions = [{"name": call.name, "arguments": call.arguments} for call in message.tool_calls]
        text = "\n".join(
            f"Action:\n{json.dumps(action, ensure_ascii=False)}"
            for action in actions or [{"name": RESPOND, "arguments": {"content": message.content}}]
        )
        return {"role": "assistant", "content": self.preamble + text}


class ReactAgent(ActAgent):
    name = "react"
    instruction = "react_agent_instruction"
    preamble = "Thought:\nThis is what the conversation calls for next.\n"
    prompts: ClassVar[Prompts] = {instruction: REACT_INSTRUCTION}


def _with_tools(cell: Cell, prompt: str, instruction: str) -> str:
    tools = "\n".join(json.dumps(schema, ensure_ascii=False) for schema in cell.agent_schemas)
    return f"{prompt}\n<tools>\n{tools}\n</tools>\n<reply_format>\n{instruction}\n</reply_format>"


def _action(text: str) -> tuple[str, Json]:
    """The last labelled action, else an unlabelled one. Plain prose is meant for the customer."""
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        raise UnusableReply(f"The reply is longer than {MAX_ARGUMENT_CHARACTERS:,} characters")
    if labelled := list(LABELLED_OBJECT.finditer(text)):
        start = labelled[-1].end()
    elif bare := OBJECT.search(text):
        start = bare.start()
    elif THOUGHT.search(text) or ACTION.search(text) or text.startswith(("{", "```")):
        raise UnusableReply('The reply has no action of the form {"name": ..., "arguments": ...}')
    else:
        return RESPOND, {"content": text}
    try:
        action, _ = json.JSONDecoder(strict=False).raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        raise UnusableReply(f"The action is not valid JSON: {error}") from None
    if not isinstance(action.get("name"), str):
        raise UnusableReply('The action has no "name"')
    return action["name"], checked_arguments(action.get("arguments"))
