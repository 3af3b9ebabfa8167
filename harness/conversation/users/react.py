"""A user who thinks before speaking. The thought stays in the user's own chat."""

from typing import ClassVar

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Reply
from seatau_harness.conversation.labels import THOUGHT, after_thinking, label
from seatau_harness.conversation.strategy import Prompts
from seatau_harness.conversation.users.plain import User
from seatau_harness.conversation.wire import from_wire
from seatau_harness.domains.messages import STOP_TOKENS, Message

RESPONSE = label("User Response")

INSTRUCTION = """
Think before you speak. Write every message in this form:

Thought:
<a few lines on where you stand in your scenario and what to say next; the agent never sees them>
User Response:
<your words to the agent, including the token that ends the conversation if it is time>

Keep the two labels exactly as shown, whatever language you speak with the agent. If you have
tools, call them as usual, without this form.
"""


class ReactUser(User):
    name = "react"
    prompts: ClassVar[Prompts] = {"react_user_instruction": INSTRUCTION}

    def system_prompt(self) -> str:
        instruction = self.prompt(self.cell, "react_user_instruction")
        return f"{super().system_prompt()}\n\n<reply_format>\n{instruction}\n</reply_format>"

    def read(self, reply: Reply) -> Message:
        draft = from_wire(reply, self.side, self.rules.carry_reasoning)
        draft.content = None if draft.tool_calls else _response(after_thinking(reply.content or ""))
        return draft

    def write(self, message: Message) -> Json:
        fields = super().write(message)
        if message.role == "user" and not message.tool_calls:
            thought = "Thought:\nThis is what my scenario calls for next."
            fields["content"] = f"{thought}\nUser Response:\n{message.content}"
        return fields


def _response(text: str) -> str:
    """The first response, up to any further label: a model may run on into later turns."""
    if text in STOP_TOKENS:
        return text
    parts = RESPONSE.split(text, maxsplit=2)
    if len(parts) == 1:
        raise UnusableReply('The reply has no "User Response:"')
    return THOUGHT.split(parts[1], maxsplit=1)[0].strip()
