"""What a review is about, and how its transcript is put before a reviewer.

The text is the reference's to the letter, escapes and spelling included, so that tags compare.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Termination
from seatau_harness.domains.tasks import Task
from seatau_harness.metrics.diagnosis.explain import Check

Kind = Literal["full", "user", "auth", "attribution", "language"]


@dataclass(frozen=True, slots=True)
class ReviewSubject:
    kind: Kind
    task: Task
    messages: Sequence[Message]
    termination: Termination
    policy: str
    user_guidelines: str
    # Only attribution shows these: as in the reference, errors are tagged blind to the reward.
    checks: Sequence[Check] = ()
    differences: Sequence[Json] = ()
    language: str = "en"  # that the agent was to speak


def conversation_text(messages: Sequence[Message], *, users_view: bool = False) -> str:
    """The user's view lacks the agent's calls and their results. Turns keep their numbers."""
    blocks = (_block(turn, message, users_view) for turn, message in enumerate(messages))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def fenced(value: Any) -> str:
    return f"```json\n{json.dumps(value, indent=2)}\n```"


def _block(turn: int, message: Message, users_view: bool) -> list[str]:
    if message.role == "tool":
        if users_view and message.requestor == "assistant":
            return []
        name = "tool (Error)" if message.error else "tool"
        result = [f"```\n{message.content}\n```"] if message.content else []
        return [f"[TURN {turn}] **{name}**:", f"Reponse to: {message.requestor}", *result]
    parts = [message.content] if message.content else []
    if message.heard is not None and not users_view:
        parts.append(f"(On the telephone, the agent heard this as: {message.heard})")
    is_hidden = users_view and message.role == "assistant"
    if is_hidden and message.content is None:
        return []
    for call in () if is_hidden else message.tool_calls:
        parts += [f"**Tool Call**: {call.name}", fenced(call.arguments)]
    return [f"[TURN {turn}] **{message.role}**:", *parts]
