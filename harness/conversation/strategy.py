"""How a participant comes to its next message: the base of every agent and user.

A strategy does no I/O. Its turn is a generator that yields questions and is sent the answers, so
limits, cache and resume are the caller's business. In return, what it asks must depend only on
what it has heard and been answered: resuming replays the answers.
"""

import copy
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from hashlib import blake2b
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from seatau_harness.common.answers import without_thinking
from seatau_harness.common.asking import EmptyReply
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.conversation.chat import Chat, Reply, Request, Role, Tools
from seatau_harness.conversation.conversation import Rules, is_empty
from seatau_harness.conversation.wire import Draft, from_wire, to_wire
from seatau_harness.domains.messages import Message, Side
from seatau_harness.domains.tasks import Task, UserScenario
from seatau_harness.localization.cells.cell import Cell

T = TypeVar("T")


class Question(NamedTuple):
    """`read` runs outside the turn, so a reply that it refuses can be drawn again."""

    request: Request
    read: Callable[[Reply], Any]


Asking = Generator[Question, Any, T]
# Keys of a pack's prompts.json, each with its default text if it has one.
Prompts = Mapping[str, str | None]
Turn = Asking[Message | str] | Message | str


class Strategy:
    name: ClassVar[str]
    side: ClassVar[Side]
    role: ClassVar[Role]
    solo: ClassVar[bool] = False
    uses_tools: ClassVar[bool] = True  # needs a model with native tool calling
    prompts: ClassVar[Prompts] = {}  # a subclass's are added to its parent's

    def __init_subclass__(cls) -> None:
        declared = (vars(base).get("prompts", {}) for base in reversed(cls.__mro__))
        cls.prompts = {key: text for prompts in declared for key, text in prompts.items()}

    def __init__(self, cell: Cell, task: Task, rules: Rules) -> None:
        self.cell = cell
        self.task = task
        self.rules = rules
        self.tools = self.offered_tools()
        self.chat = Chat(self.system_prompt())

    @classmethod
    def accepts(cls, task: Task) -> bool:
        return True

    @classmethod
    def check(cls, cell: Cell) -> None:
        """Raise InputError if it cannot run in this cell."""
        cls.prompt_digest(cell)
        try:
            cls(cell, Task(id="", user_scenario=UserScenario(instructions="")), Rules())
        except InputError:
            raise
        except Exception:
            return  # a plug-in may need a real task, and its faults belong to single episodes

    @classmethod
    def prompt_digest(cls, cell: Cell) -> str:
        texts = {key: cls.prompt(cell, key) for key in sorted(cls.prompts)}
        return blake2b(encode(texts), digest_size=8).hexdigest()

    @classmethod
    def prompt(cls, cell: Cell, key: str, **slots: object) -> str:
        """One of `prompts`, from the pack if it is there, with any slots filled."""
        template = cell.pack.prompt(key, cls.prompts[key]).strip()
        try:
            return template.format(**slots) if slots else template
        except (LookupError, ValueError, AttributeError) as error:
            raise InputError(
                f"The prompt {key!r} cannot be filled ({error!r}). Its slots are "
                f"{', '.join(slots)}; write other braces twice."
            ) from None

    def system_prompt(self) -> str:
        raise NotImplementedError

    def offered_tools(self) -> Tools | None:
        raise NotImplementedError

    def instruct(self, text: str) -> None:
        """Add to the end of the system prompt, whichever subclass wrote that."""
        if text:
            system, *rest = map(decode, self.chat.parts)
            self.chat = Chat(system["content"] + text, rest)

    def turn(self) -> Turn:
        """The next message, or its text. A generator, if it asks the model."""
        return self.draft()

    def draft(self, note: str | None = None) -> Asking[Message]:
        """Ask the model for a next message. A `note` is shown for this one request only."""
        chat = self.chat.fork()
        if note is not None:
            chat.append({"role": "user", "content": note})
        request = Request(self.role, chat, self.tools, "required" if self.solo else "auto")
        message: Message = yield Question(request, self._read_nonempty)
        return message

    def ask(
        self,
        prompt: str,
        read: Callable[[str], T] = str,  # type: ignore[assignment]
        *,
        scripted: str = "",
    ) -> Asking[T]:
        """Ask the model something on the side. `scripted` is what scripted models answer."""
        chat = Chat(messages=[{"role": "user", "content": prompt}])
        request = Request(self.role, chat, subject=scripted)
        answer: T = yield Question(request, lambda reply: read(reply.content or ""))
        return answer

    def read(self, reply: Reply) -> Message:
        """The message in a model's reply. Raises UnusableReply, and changes nothing."""
        return from_wire(reply, self.side, self.rules.carry_reasoning)

    def write(self, message: Message) -> Json:
        """A message of the transcript as this strategy's model would read or write it."""
        return to_wire(message, self.side)

    def hear(self, message: Message) -> None:
        """Called with every message that this side may see, its own included."""
        self.chat.append(message.private if isinstance(message, Draft) else self.write(message))

    def fork(self) -> Self:
        """An independent copy, between turns. The cell, task and rules are shared."""
        shared: dict[int, Any] = {id(part): part for part in (self.cell, self.task, self.rules)}
        return copy.deepcopy(self, shared)

    def _read_nonempty(self, reply: Reply) -> Message:
        if self.cell.repairs.strip_reasoning and reply.content:
            reply = replace(reply, content=without_thinking(reply.content))
        if not reply.tool_calls and not (reply.content or "").strip():
            raise EmptyReply("The reply has neither text nor a tool call")
        if is_empty(message := self.read(reply)):
            raise EmptyReply("The reply holds no message")
        return message
