"""Between transcript messages and the chat-completion format, with native tool calls.

Outgoing messages hold only the keys of the published schema, since some servers refuse others.
Arguments go through the standard library both ways, so that 3 never turns into 3.0.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json, nests_deeper
from seatau_harness.conversation.chat import Reply
from seatau_harness.domains.messages import Message, Side, ToolCall

MAX_ARGUMENT_CHARACTERS = 1_000_000
MAX_ARGUMENT_DEPTH = 100  # tools refuse less deep ones too, but with an error reply
TOO_LONG = f"arguments_longer_than_{MAX_ARGUMENT_CHARACTERS}_characters"


@dataclass(slots=True)
class Draft(Message):
    """A model's message, with what only that model sees again: its thoughts and signatures."""

    private: Json = field(default_factory=dict)


def to_wire(message: Message, side: Side) -> Json:
    """The message as `side`'s model reads it: to a model, its own words are the assistant's."""
    if message.role == "tool":
        return {"role": "tool", "content": message.content, "tool_call_id": message.call_id}
    if message.role != side:
        return {"role": "user", "content": message.content}
    fields: Json = {"role": "assistant", "content": message.content}
    if message.tool_calls:
        fields["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in message.tool_calls
        ]
    return fields


def from_wire(reply: Reply, side: Side, carry: bool) -> Draft:
    """Read a reply. With `carry`, its reasoning fields will go back to the model that wrote it."""
    if not reply.tool_calls:
        private = {"role": "assistant", "content": reply.content}
        return Draft(side, reply.content, private=private | reply.carried if carry else private)
    calls = tuple(
        ToolCall(call.id, call.name, parse_arguments(call.arguments), side)
        for call in reply.tool_calls
    )
    draft = Draft(side, reply.content, calls)
    draft.private = to_wire(draft, side)
    if carry:
        draft.private |= reply.carried
        for raw, sent in zip(reply.tool_calls, draft.private.get("tool_calls", ()), strict=True):
            sent.update(raw.carried or ())
    return draft


def parse_arguments(text: str) -> Json:
    if len(text) > MAX_ARGUMENT_CHARACTERS:
        # Never parsed or sent again. No tool takes this argument, so the call gets an error reply.
        return {TOO_LONG: len(text)}
    try:
        arguments = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnusableReply(f"A tool call's arguments are not valid JSON: {error}") from None
    if isinstance(arguments, dict) and len(text) < 2 * MAX_ARGUMENT_DEPTH:
        return arguments  # too short to be too deep
    return checked_arguments(arguments)


def checked_arguments(arguments: Any) -> Json:
    """An object shallow enough for everything that later walks or serialises it."""
    if not isinstance(arguments, dict):
        raise UnusableReply("A tool call's arguments are not a JSON object")
    if nests_deeper(arguments, MAX_ARGUMENT_DEPTH):
        raise UnusableReply(f"A tool call's arguments nest more than {MAX_ARGUMENT_DEPTH} deep")
    return arguments
