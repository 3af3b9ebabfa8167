"""What a transcript is made of. Roles are the true ones: `assistant` is always the agent."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from seatau_harness.common.jsontext import Json

Side = Literal["assistant", "user"]
Termination = Literal[
    "user_stop",
    "agent_stop",
    "max_steps",
    "too_many_errors",
    "timeout",
    "agent_error",
    "user_error",
    "infrastructure_error",
    "context_window_exceeded",
    "unexpected_error",
]

STOP = "###STOP###"
STOP_TOKENS = (STOP, "###TRANSFER###", "###OUT-OF-SCOPE###")


@dataclass(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]
    requestor: Side = "assistant"


@dataclass(slots=True)
class Message:
    """A participant's turn or one tool result. Forks share messages, so none is ever changed."""

    role: Literal["assistant", "user", "tool"]
    content: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    # Tool results only.
    call_id: str = ""
    requestor: Side = "assistant"
    error: bool = False
    # What the agent got of a user's message that was spoken.
    heard: str | None = None

    @property
    def as_heard(self) -> "Message":
        """The message as it reaches the other side."""
        return self if self.heard is None else Message(self.role, self.heard)

    def to_json(self, turn_idx: int) -> Json:
        """The message as the reference's result files spell it."""
        fields: Json = {"role": self.role, "content": self.content, "turn_idx": turn_idx}
        if self.role == "tool":
            return fields | {"id": self.call_id, "requestor": self.requestor, "error": self.error}
        calls = [
            {"id": c.id, "name": c.name, "arguments": c.arguments, "requestor": c.requestor}
            for c in self.tool_calls
        ]
        heard = {} if self.heard is None else {"heard": self.heard}
        return fields | {"tool_calls": calls or None} | heard

    @classmethod
    def from_json(cls, fields: Json) -> Self:
        if fields["role"] == "tool":
            return cls(
                "tool",
                fields.get("content"),
                call_id=fields["id"],
                requestor=fields.get("requestor") or "assistant",
                error=bool(fields.get("error")),
            )
        calls = tuple(
            ToolCall(c.get("id") or "", c["name"], c["arguments"], c.get("requestor", "assistant"))
            for c in fields.get("tool_calls") or ()
        )
        heard = fields.get("heard") if isinstance(fields.get("heard"), str) else None
        return cls(fields["role"], fields.get("content"), calls, heard=heard)


def stop_token(message: Message) -> str | None:
    """The token with which this message ends the conversation, if it does."""
    if message.tool_calls or not message.content:
        return None
    for token in STOP_TOKENS:
        if token in message.content:
            return token
    return None
