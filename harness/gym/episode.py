"""One conversation in which the caller plays a side.

A step that raises, or is cancelled, leaves the episode as it was, so it can be taken again.
Observations are made from the messages that the caller's side may see, and from nothing else.
"""

import copy
import time
from dataclasses import dataclass
from typing import NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.conversation import DONE, visible
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.wire import to_wire
from seatau_harness.domains.messages import Message, Side
from seatau_harness.domains.tasks import Task
from seatau_harness.gym.actions import Action, InvalidAction, message_of
from seatau_harness.gym.models import Models
from seatau_harness.gym.rewards import Rewards
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.rewards.score import Fault, Score


class Step(NamedTuple):
    observation: str
    reward: float
    terminated: bool
    truncated: bool
    info: Json


@dataclass(frozen=True)
class Stage:
    """What all the episodes of one environment share."""

    side: Side
    models: Models
    rewards: Rewards
    observes_all: bool


class Episode:
    """Made by `Arena.start`. `observation` and `info` are always the latest."""

    def __init__(self, stage: Stage, dialogue: Dialogue, seed: int, config: Json) -> None:
        self.seed = seed
        self.observation = ""
        self.info: Json = {}
        self.done = False  # the last reward has been given
        self.score: Score | None = None  # the benchmark's, once it is done
        self._stage = stage
        self._dialogue = dialogue
        self._config = config
        self._fault: Fault | None = None
        self._started = time.time()
        self._stepping = False

    @property
    def cell(self) -> Cell:
        return self._dialogue.conversation.cell

    @property
    def task(self) -> Task:
        return self._dialogue.conversation.task

    @property
    def messages(self) -> tuple[Message, ...]:
        """The whole transcript, the other side's tool calls included."""
        return tuple(self._dialogue.conversation.messages)

    async def open(self) -> None:
        """Run until the caller's first turn."""
        await self._stage.models.open_record()
        self._fault = await self._stage.models.converse(self._dialogue, self.seed)
        self._observe(since=0)

    async def step(self, action: Action) -> Step:
        """Take the caller's turn, and run until the next one or the end."""
        self._require_idle()
        conversation = self._dialogue.conversation
        start = len(conversation.messages)
        if self.done:
            return Step("", 0.0, True, False, self._info([]))
        message = None
        if not conversation.termination:  # else the other side ended it before the first turn
            try:
                message = message_of(action, self._stage.side, start, self._config["tools"])
            except InvalidAction as error:
                self.observation, self.info = f"Invalid action with error: {error}", self._info([])
                return Step(self.observation, 0.0, False, False, self.info)

        reward, ending = await self._play(message)
        self._observe(since=start)
        self.info |= ending
        self.done = bool(ending)
        truncated = self._dialogue.conversation.termination == "max_steps"
        return Step(self.observation, reward, self.done and not truncated, truncated, self.info)

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy. With another `seed`, the other side draws its own replies."""
        self._require_idle()
        twin = copy.copy(self)
        twin._dialogue = self._dialogue.fork()
        twin.info = dict(self.info)
        twin.seed = self.seed if seed is None else seed
        return twin

    async def _play(self, message: Message | None) -> tuple[float, Json]:
        stage, dialogue, fault = self._stage, self._dialogue, self._fault
        if message and (
            not message.tool_calls
            or DONE in (call.name for call in message.tool_calls)
            or dialogue.conversation.cell.domain.knowledge
        ):
            dialogue = dialogue.fork()  # a model or a service may be called, and may fail
        reward, ending = 0.0, Json()
        self._stepping = True
        try:
            if message:
                dialogue.say(message)
                fault = await stage.models.converse(dialogue, self.seed)
            conversation = dialogue.conversation
            if termination := conversation.termination:
                await stage.models.open_record()
                judge = stage.models.judge(conversation, self.seed)
                reward, ending, score = await stage.rewards.of(conversation, termination, judge)
                if stored := stage.models.record(
                    conversation, self.seed, score, fault, self._started
                ):
                    ending["episode_id"] = stored
                self.score = score
                ending["transcript"] = [m.to_json(i) for i, m in enumerate(conversation.messages)]
        finally:
            self._stepping = False
        self._dialogue, self._fault = dialogue, fault
        return reward, ending

    def _observe(self, since: int) -> None:
        side, messages = self._stage.side, self._dialogue.conversation.messages
        new = [message for message in messages[since:] if visible(message, side)]
        if self._stage.observes_all:
            shown = [message for message in messages if visible(message, side)]
        else:
            own = [index for index, message in enumerate(new) if message.role == side]
            shown = new[own[-1] + 1 :] if own else new
        self.observation, self.info = "\n".join(map(_line, shown)), self._info(new)

    def _info(self, new: list[Message]) -> Json:
        return self._config | {
            "messages": [to_wire(message, self._stage.side) for message in new],
            "termination_reason": self._dialogue.conversation.termination,
            "fault": self._fault.message if self._fault else None,
        }

    def _require_idle(self) -> None:
        if self._stepping:
            raise RuntimeError("This episode's last step has not returned yet")


def _line(message: Message) -> str:
    calls = (
        f"{call.name}({', '.join(f'{k}={v!r}' for k, v in sorted(call.arguments.items()))})"
        for call in message.tool_calls
    )
    return f"{message.role}: {' '.join(filter(None, [message.content, *calls]))}"
