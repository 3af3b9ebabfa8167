"""A scripted agent that speaks the server's side of the Realtime protocol. It does no I/O.

Its clock is the audio that it is sent, so a call goes the same way at any speed. Like
OpenAI's server, it refuses an unknown event and a truncation past an item's end.
"""

import json
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from functools import cache
from itertools import count

import numpy as np

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.scripted import agent
from seatau_harness.scripted.acting import dice, phrase
from seatau_harness.voice.audio import RATE, clipped, from_mu_law, rms, to_mu_law
from seatau_harness.voice.duplex.call import Listening

BYTES_A_CHARACTER = RATE // 16
DELTA_CHARACTERS = 16
LOUD = 1200  # RMS; the line's speech has 3000, and its background about 500
SILENCE_MS = 500
TOKENS_A_SECOND = {"input": 10, "output": 20}
INTERRUPTING, MURMURING = 0.5, 0.2  # the scripted user's chances, when it is asked


def is_loud(sound: bytes) -> bool:
    return rms(from_mu_law(sound)) > LOUD


def moves_of(model: str, cell: Cell, task: Task, seed: int) -> Callable[[], Message]:
    """Return what gives a scripted model's moves, one after another."""
    own = Conversation(cell, task)
    own.speaker = "assistant"

    def next_move() -> Message:
        own.messages.append(move := agent.next_message(model, own, seed))
        return move

    return next_move


def decision(subject: Listening, seed: int) -> str:
    """Return a scripted user's answer. It cuts in only where no fact can be lost."""
    cell, task = subject.conversation.cell, subject.conversation.task
    hearing = subject.heard.rpartition("Agent: ")[2].rpartition("\n")[2].partition(" [")[0]
    is_safe = len(hearing) > 12 and phrase(cell, "assistant", "confirm").startswith(hearing)
    draw = dice(cell, task, "listening", seed, subject.tick).random()
    if is_safe and draw < INTERRUPTING:
        return "INTERRUPT"
    return "MURMUR" if draw < MURMURING else "LISTEN"


class ScriptedRealtime:
    """Answers each turn of the caller, and each request for a response, with its next move."""

    def __init__(
        self, next_move: Callable[[], Message], is_speech: Callable[[bytes], bool] = is_loud
    ) -> None:
        self._next_move, self._is_speech = next_move, is_speech
        self._numbers = count(1)
        self._heard = 0  # bytes
        self._quiet: int | None = None  # bytes since the caller's speech, while a turn is open
        self._turn = ""
        self._lengths: dict[str, int] = {}  # of its items, in ms
        self._tokens = {"text_tokens": 0, "audio_tokens": 0}  # of the conversation so far

    def greeting(self) -> Json:
        return self._event("session.created", session={"type": "realtime"})

    def answer(self, event: Json) -> list[Json]:
        """Return the events that follow one of the client's."""
        match event["type"]:
            case "input_audio_buffer.append":
                return self._listen(a2b_base64(event["audio"]))
            case "session.update":
                self._tokens["text_tokens"] = len(json.dumps(event["session"])) // 4
                return [self._event("session.updated", session=event["session"])]
            case "conversation.item.create":
                self._tokens["text_tokens"] += len(event["item"].get("output", "")) // 4
                return [self._event("conversation.item.added", item=event["item"])]
            case "conversation.item.truncate":
                place = {key: event[key] for key in ("item_id", "content_index", "audio_end_ms")}
                if place["audio_end_ms"] > self._lengths.get(place["item_id"], -1):
                    return [self.error("invalid_value", "The item has less audio than that.")]
                return [self._event("conversation.item.truncated", **place)]
            case "response.create":
                return self._respond()
        return [self.error("invalid_event", f"The event {event['type']!r} is unknown.")]

    def error(self, code: str, message: str, kind: str = "invalid_request_error") -> Json:
        return self._event("error", error={"type": kind, "code": code, "message": message})

    def _listen(self, sound: bytes) -> list[Json]:
        start, self._heard = self._heard, self._heard + len(sound)
        if self._is_speech(sound):
            was_open, self._quiet = self._quiet is not None, 0
            self._tokens["audio_tokens"] += len(sound) * TOKENS_A_SECOND["input"] // RATE
            if was_open:
                return []
            self._turn = f"item_{next(self._numbers)}"
            return [self._speech_event("started", audio_start_ms=start * 1000 // RATE)]
        if self._quiet is None:
            return []
        self._quiet += len(sound)
        if self._quiet * 1000 < SILENCE_MS * RATE:
            return []
        self._quiet = None
        stopped = self._speech_event("stopped", audio_end_ms=self._heard * 1000 // RATE)
        return [stopped, *self._respond()]

    def _respond(self) -> list[Json]:
        move, response = self._next_move(), f"response_{next(self._numbers)}"
        text, item = move.content or "", f"item_{next(self._numbers)}"
        place = {"response_id": response, "item_id": item, "output_index": 0}
        events = [
            self._event("response.created", response={"id": response, "status": "in_progress"})
        ]
        for start in range(0, len(text), DELTA_CHARACTERS):
            words = text[start : start + DELTA_CHARACTERS]
            for kind, delta in ("audio_transcript", words), ("audio", _hum(len(words))):
                name = f"response.output_{kind}.delta"
                events.append(self._event(name, **place, content_index=0, delta=delta))
        written = 0
        for call in move.tool_calls:
            named = {"call_id": call.id, "name": call.name, "arguments": json.dumps(call.arguments)}
            events.append(self._event("response.function_call_arguments.done", **place, **named))
            written += len(named["arguments"])
        self._lengths[item] = length = len(text) * BYTES_A_CHARACTER * 1000 // RATE
        output = {
            "text_tokens": (len(text) + written) // 4,
            "audio_tokens": length * TOKENS_A_SECOND["output"] // 1000,
        }
        usage = {
            "input_tokens": sum(self._tokens.values()),
            "output_tokens": sum(output.values()),
            "input_token_details": self._tokens,
            "output_token_details": output,
        }
        self._tokens = {kind: tokens + output[kind] for kind, tokens in self._tokens.items()}
        done = {"id": response, "status": "completed", "usage": usage}
        return [*events, self._event("response.done", response=done)]

    def _speech_event(self, what: str, **time: int) -> Json:
        return self._event(f"input_audio_buffer.speech_{what}", item_id=self._turn, **time)

    def _event(self, kind: str, **fields: object) -> Json:
        return {"type": kind, "event_id": f"event_{next(self._numbers)}", **fields}


@cache
def _hum(characters: int) -> str:
    """Return the base64 of a tone that lasts as long as these characters would."""
    time = np.arange(characters * BYTES_A_CHARACTER) / RATE
    tone = 3000 * np.sin(2 * np.pi * 220 * time) * np.abs(np.sin(2 * np.pi * 2 * time))
    return b2a_base64(to_mu_law(clipped(tone)), newline=False).decode()
