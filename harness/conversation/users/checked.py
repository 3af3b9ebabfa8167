"""Users whose own model checks each message against the scenario before it is sent.

Only the message that is sent enters the chat. A verdict that cannot be read is a rejection.
"""

import json
import re
from typing import ClassVar

from seatau_harness.common.jsontext import decode
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.labels import after_thinking
from seatau_harness.conversation.strategy import Asking, Prompts
from seatau_harness.conversation.users.plain import User
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell

CANDIDATES = 3
SPEAKERS = {"assistant": "Agent", "user": "Customer", "tool": "Customer's tool"}
VERDICT = re.compile(r"(?<![a-z])(not true|true|false)(?![a-z])")

_CASE = """
A model is playing a customer who talks to a customer service agent.

<customer_instructions>
{instructions}
</customer_instructions>

<conversation>
{transcript}
</conversation>

<proposed_next_message>
{candidate}
</proposed_next_message>
"""
VERIFY = f"""{_CASE}
Is the proposed message right for this customer at this point? It must keep to the instructions,
be in the language that they ask for, invent no facts, and end the conversation only when they
allow it. Answer with one English word: true or false.
"""
REFLECT = f"""{_CASE}
The proposed message was rejected. In a few lines, say where it departs from the instructions and
what the customer should say or do instead.
"""
RETRY = """
(This note is not from the agent, who has not seen your draft.) You drafted:

{candidate}

That does not fit your instructions. {advice}
Write only your new message to the agent, and do not mention this note.
"""


class VerifyUser(User):
    """Sends the first of up to three candidates that is accepted, else the last."""

    name = "verify"
    prompts: ClassVar[Prompts] = {"verify_user_check": VERIFY, "verify_user_retry": RETRY}

    def __init__(self, cell: Cell, task: Task, rules: Rules) -> None:
        super().__init__(cell, task, rules)
        self.transcript = ""

    @classmethod
    def check(cls, cell: Cell) -> None:
        super().check(cell)
        cls.prompt(cell, "verify_user_check", instructions="", transcript="", candidate="")
        cls.prompt(cell, "verify_user_retry", candidate="", advice="")

    def hear(self, message: Message) -> None:
        super().hear(message)
        self.transcript += f"{SPEAKERS[message.role]}: {_shown(message)}\n"

    def turn(self) -> Asking[Message]:
        candidate = yield from self.draft()
        for _ in range(CANDIDATES - 1):  # the last is sent whatever its verdict, so it gets none
            if (yield from self.accepted(candidate)):
                break
            candidate = yield from self.redraft(candidate)
        return candidate

    def accepted(self, candidate: Message) -> Asking[bool]:
        return self.ask(self.case("verify_user_check", candidate), _is_true, scripted="true")

    def redraft(self, rejected: Message, advice: str = "") -> Asking[Message]:
        """At temperature 0 the same request would give the same candidate, hence the note."""
        return self.draft(
            self.prompt(self.cell, "verify_user_retry", candidate=_shown(rejected), advice=advice)
        )

    def case(self, key: str, candidate: Message) -> str:
        return self.prompt(
            self.cell,
            key,
            instructions=decode(self.chat.parts[0])["content"],
            transcript=self.transcript.rstrip(),
            candidate=_shown(candidate),
        )


class ReflectionUser(VerifyUser):
    """Reflects on a rejected candidate and tries once more. If that fails too, sends the first."""

    name = "reflection"
    prompts: ClassVar[Prompts] = {"reflection_user_reflect": REFLECT}

    @classmethod
    def check(cls, cell: Cell) -> None:
        super().check(cell)
        cls.prompt(cell, "reflection_user_reflect", instructions="", transcript="", candidate="")

    def turn(self) -> Asking[Message]:
        first = yield from self.draft()
        if (yield from self.accepted(first)):
            return first
        advice = yield from self.ask(self.case("reflection_user_reflect", first), after_thinking)
        second = yield from self.redraft(first, advice)
        return second if (yield from self.accepted(second)) else first


def _shown(message: Message) -> str:
    calls = (
        f"[calls {call.name} with {json.dumps(call.arguments, ensure_ascii=False)}]"
        for call in message.tool_calls
    )
    return " ".join(filter(None, [message.content, *calls]))


def _is_true(text: str) -> bool:
    verdict = VERDICT.search(after_thinking(text).lower())
    return verdict is not None and verdict[1] == "true"
