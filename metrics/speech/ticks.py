"""A full-duplex call as ticks: who spoke in each, which characters, and which tools ran.

A call's transcript is made from its ticks, so it holds only the words that were played.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple, Self

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Message, Side

TICK_SECONDS = 0.2
LINE = "line"  # the role of the row in `calls` that holds a call's audio
# What the user does in a tick, and the sounds that it makes on the side, in tau2-bench's words.
WAIT, BACKCHANNEL, GENERATE = "wait", "backchannel", "generate_message"
KEEP_TALKING, STOP_TALKING = "keep_talking", "stop_talking"
TIC, ASIDE = "vocal_tic", "non_directed_phrase"


class Chunk(NamedTuple):
    """One side's part of a tick."""

    speaks: bool = False
    text: str = ""
    utterance: int = 0  # the same in all the chunks of one utterance, and 0 outside any


class Insert(NamedTuple):
    """A sound of the user's that is not meant for the agent."""

    kind: str
    text: str


QUIET = Chunk()


class Tick(NamedTuple):
    user: Chunk = QUIET
    agent: Chunk = QUIET
    action: str = WAIT
    insert: Insert | None = None
    tools: tuple[Message, ...] = ()  # each message that calls tools, and then its results
    is_late: bool = False  # the harness fell behind the clock


@dataclass(slots=True)
class Spoken:
    """One utterance, as far as it was played."""

    side: Side
    start: int
    end: int  # the tick after its last
    parts: list[tuple[int, str]]  # its characters, by tick
    is_backchannel: bool

    @property
    def text(self) -> str:
        return "".join(part for _, part in self.parts)


class Timeline(NamedTuple):
    ticks: list[Tick]
    tick_seconds: float = TICK_SECONDS

    def packed(self) -> Json:
        """Return it as columns, which compress well. Tool calls are left to the transcript."""
        rows = [
            (*t.user, *t.agent, t.action, t.insert, len(t.tools), t.is_late) for t in self.ticks
        ]
        columns = [[_plain(value) for value in column] for column in zip(*rows, strict=True)]
        return {"tick_seconds": self.tick_seconds, "columns": columns}

    @classmethod
    def unpacked(cls, packed: Json, messages: Iterable[Message]) -> Self:
        tools = [one for one in messages if one.tool_calls or one.role == "tool"]
        ticks, at = [], 0
        for *chunks, action, insert, count, is_late in zip(*packed["columns"], strict=True):
            user, agent = Chunk(*chunks[:3]), Chunk(*chunks[3:])
            own = tuple(tools[at : (at := at + count)]) if count else ()
            ticks.append(Tick(user, agent, action, insert and Insert(*insert), own, is_late))
        return cls(ticks, packed["tick_seconds"])


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


def ticks_in(seconds: float, tick_seconds: float) -> int:
    """Return the whole ticks in a time, by tau2-bench's truncating division."""
    return int(seconds / tick_seconds)


def runs_of(values: Sequence[object]) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each longest run of one true value."""
    start = 0
    for value, run in groupby(values):
        end = start + sum(1 for _ in run)
        if value:
            yield start, end
        start = end


def utterances_of(ticks: Sequence[Tick]) -> list[Spoken]:
    """Return what each side said, in the order in which they began."""
    found: dict[tuple[Side, int], Spoken] = {}

    def add(side: Side, at: int, chunk: Chunk, *, murmurs: bool = False) -> None:
        if (spoken := found.get(key := (side, chunk.utterance))) is None:
            spoken = found[key] = Spoken(side, at, at + 1, [], murmurs)
        spoken.parts.append((at, chunk.text))
        if chunk.speaks:
            spoken.end = at + 1

    for at, tick in enumerate(ticks):
        if tick.agent.utterance:
            add("assistant", at, tick.agent)
        if tick.user.utterance:
            add("user", at, tick.user, murmurs=tick.action == BACKCHANNEL)
    return list(found.values())


def placed_messages(ticks: Sequence[Tick]) -> list[tuple[int, Message]]:
    """Return the call's messages, each with the tick in which it began.

    An utterance is one message, whatever the other side said meanwhile. A backchannel is none.
    """
    placed = [
        (one.start, Message(one.side, one.text))
        for one in utterances_of(ticks)
        if one.text and not one.is_backchannel
    ]
    placed += [(at, message) for at, tick in enumerate(ticks) for message in tick.tools]
    return sorted(placed, key=lambda pair: pair[0])


def transcript_of(ticks: Sequence[Tick]) -> list[Message]:
    return [message for _, message in placed_messages(ticks)]
