"""A call so far, as the simulated user reads it: only what was played, in the order of hearing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from seatau_harness.conversation.conversation import visible
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.speech.ticks import Spoken, Tick, utterances_of
from seatau_harness.voice.duplex.turn_taking import Thresholds

INCOMPLETE = " [CURRENTLY SPEAKING, INCOMPLETE]"
SILENCE = "[Both parties silent for {:.1f} seconds]"


def history_of(ticks: Sequence[Tick], limits: Thresholds) -> list[Message]:
    """Return the messages that the user has heard or made. The sides' texts alternate.

    Notes stand among the agent's words, since many servers take only one system message.
    """
    said = [one for one in utterances_of(ticks) if one.start]  # nobody hears the greeting
    placed = [piece for at, one in enumerate(said) for piece in _pieces(one, said[at:], ticks)]
    placed += [
        (at, message)
        for at, tick in enumerate(ticks)
        for message in tick.tools
        if visible(message, "user")
    ]
    placed += _silences(said, len(ticks), limits)
    history: list[Message] = []
    for _, message in sorted(placed, key=lambda pair: pair[0]):
        last = history[-1] if history else None
        is_text = last and not (last.tool_calls or message.tool_calls or last.role == "tool")
        if last and is_text and last.role == message.role:
            history[-1] = Message(last.role, f"{last.content}\n{message.content}")
        else:
            history.append(message)
    if not history or history[-1].role == "user":  # a model needs something to answer
        quiet = len(ticks) - max((one.end for one in said), default=0)
        history.append(Message("assistant", SILENCE.format(quiet * limits.tick_seconds)))
    return history


def _pieces(
    outer: Spoken, later: list[Spoken], ticks: Sequence[Tick]
) -> Iterator[tuple[int, Message]]:
    """Speech that lies wholly within an utterance splits it, at the inner one's end."""
    meanwhile = takewhile(lambda one: one.start < outer.end, later)
    inner = (one for one in meanwhile if outer.start < one.start and one.end < outer.end)
    cuts = [outer.start, *(one.end for one in inner if one.side != outer.side), len(ticks)]
    is_unfinished = outer.side == "assistant" and outer.end == len(ticks)
    for start, end in pairwise(cuts):
        text = "".join(part for at, part in outer.parts if start <= at < end)
        if text := (text + INCOMPLETE * (is_unfinished and end == len(ticks))).strip():
            yield start, Message(outer.side, text)


def _silences(said: list[Spoken], now: int, limits: Thresholds) -> Iterator[tuple[int, Message]]:
    since = 0
    for start, end in [*((one.start, one.end) for one in said), (now, now)]:
        if start - since >= max(limits.long_silence, 1):
            yield since, Message("assistant", SILENCE.format((start - since) * limits.tick_seconds))
        since = max(since, end)
