"""The client's side of OpenAI's Realtime protocol: events in, speech and tool calls out."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.wire import parse_arguments
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.metrics.speech.ticks import QUIET, Chunk
from seatau_harness.voice.audio import RATE
from seatau_harness.voice.duplex.playback import Queued

MU_LAW = {"type": "audio/pcmu"}
RESPOND: Json = {"type": "response.create"}
LONGEST_QUEUE = 1800  # seconds of one item's audio
# The server's turn detection began a response just as we asked for one.
_RACE = "conversation_already_has_active_response"
_NO_TRANSCRIPT = "A reply has no transcript, which is all that the user hears."
_NOT_TAKEN = ("temperature", "seed")  # a session has neither


class ServerError(Exception):
    """The server has reported an error."""

    def __init__(self, error: object) -> None:
        super().__init__(error)
        self.error = error


class ProtocolError(Exception):
    """The server has sent something that a call cannot go on from."""


class Unsupported(ProtocolError):
    """The server cannot hold any call as it is set up."""


class AgentTick(NamedTuple):
    chunk: Chunk = QUIET
    sound: bytes = b""
    calls: tuple[ToolCall, ...] = ()


def session_update(instructions: str, schemas: Iterable[Json], args: Json) -> Json:
    """Return the event that sets a call up. The model's arguments are laid over its `session`."""
    detection = {"threshold": 0.5, "prefix_padding_ms": 300, "silence_duration_ms": 500}
    heard = {
        "format": MU_LAW,
        "turn_detection": {"type": "server_vad", **detection},
        "noise_reduction": {"type": "near_field"},
    }
    session: Json = {
        "type": "realtime",
        "instructions": instructions,
        "output_modalities": ["audio"],
        "tools": [{"type": "function", **schema["function"]} for schema in schemas],
        "tool_choice": "auto",
        "audio": {"input": heard, "output": {"format": MU_LAW, "voice": "alloy"}},
    }
    given = {name: value for name, value in args.items() if name not in _NOT_TAKEN}
    if effort := given.pop("reasoning_effort", None):
        session["reasoning"] = {"effort": effort}
    if most := given.pop("max_tokens", None):
        session["max_output_tokens"] = most
    return {"type": "session.update", "session": _laid_over(session, given)}


def _laid_over(base: Json, given: Json) -> Json:
    """Objects are merged, unless they are of different types."""
    merged = dict(base)
    for name, value in given.items():
        old = base.get(name)
        are_objects = isinstance(old, dict) and isinstance(value, dict)
        is_alike = are_objects and value.get("type") in (None, base[name].get("type"))
        merged[name] = _laid_over(base[name], value) if is_alike else value
    return merged


class RealtimeClient:
    """One session. In each tick, send what `events` returns and give the answers to `take`."""

    def __init__(self, tick_bytes: int) -> None:
        self.is_set_up = self.is_responding = False
        self.outputs = 0  # responses that held speech or a tool call
        self._tick_bytes = tick_bytes
        self._begun = self._ended = 0  # responses
        self._items: dict[str, Queued] = {}
        self._queue: list[str] = []  # the items that are due, in order
        self._cut: set[str] = set()
        self._outbox: list[Json] = []
        self._wants_response = False
        self._response_items: set[str] = set()
        self._raw_calls: dict[str, tuple[str, str]] = {}

    @property
    def will_respond(self) -> bool:
        """Whether the next events ask for a response."""
        return self._wants_response and not self.is_responding

    def answer(self, results: Sequence[Message]) -> None:
        """Queue the results of the agent's tool calls."""
        for result in results:
            output = {"call_id": result.call_id, "output": result.content or ""}
            item = {"type": "function_call_output", **output}
            self._outbox.append({"type": "conversation.item.create", "item": item})
            self._wants_response = True

    def events(self, sound: bytes) -> list[Json]:
        """Return what to send in this tick, which ends with the user's sound."""
        events, self._outbox = self._outbox, []
        if self.will_respond:
            self._wants_response = False
            events.append(RESPOND)
        audio = b2a_base64(sound, newline=False).decode()
        return [*events, {"type": "input_audio_buffer.append", "audio": audio}]

    def take(self, events: Iterable[Json]) -> AgentTick:
        """Read the events of one tick, and play it.

        Raises `ServerError` or `ProtocolError`, or `UnusableReply` for the model's own fault.
        """
        calls: list[ToolCall] = []
        played: tuple[Chunk, bytes] | None = None
        for event in events:
            try:
                if event["type"] != "input_audio_buffer.speech_started":
                    calls += self._read(event)
                elif self._queue:
                    played = played or self._play()  # it was playing while the server listened
                    self._drop_queue()
            except UnusableReply:
                raise
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise ProtocolError(
                    f"An event cannot be read ({error!r}): {event!s:.200}"
                ) from None
        return AgentTick(*(played or self._play()), tuple(calls))

    def check_session(self) -> None:
        """Raise `ProtocolError` for a server's fault that shows only in a whole session."""
        if self._begun > 1 and not self._ended:
            raise ProtocolError("No response ended in `response.done`, so no tool could be run.")
        if self.outputs and self._items and not any(one.text for one in self._items.values()):
            raise ProtocolError(_NO_TRANSCRIPT)

    def _read(self, event: Json) -> list[ToolCall]:
        match event["type"]:
            case "response.output_audio.delta":
                self._extend(event["item_id"], sound=a2b_base64(event["delta"]))
            case "response.output_audio_transcript.delta":
                self._extend(event["item_id"], text=event["delta"])
            case "response.output_audio_transcript.done":
                known = self._items.get(event["item_id"], Queued(0)).text
                if event["transcript"].startswith(known):
                    self._extend(event["item_id"], text=event["transcript"].removeprefix(known))
            case "response.function_call_arguments.done":
                self._raw_calls[event["call_id"]] = event["name"], event["arguments"]
            case "response.created":
                self.is_responding = True
                self._begun += 1
            case "response.done":
                self._ended += 1
                return self._finish(event["response"])
            case "session.updated":
                _check_formats(event.get("session") or {})
                self.is_set_up = True
            case "error" if event["error"].get("code") == _RACE:
                self._wants_response = True
            case "error":
                raise ServerError(event["error"])
            case "response.audio.delta":
                raise Unsupported("It speaks the beta version of the Realtime protocol.")
            case "response.output_text.delta":
                raise Unsupported("It answers in text, which a caller cannot hear.")
        return []

    def _extend(self, item_id: str, *, sound: bytes = b"", text: str = "") -> None:
        if item_id in self._cut:
            return
        if item_id not in self._items:
            self._items[item_id] = Queued(len(self._items) + 1)
        item = self._items[item_id]
        item.audio += sound
        item.text += text
        self._response_items.add(item_id)
        if len(item.audio) > LONGEST_QUEUE * RATE:
            raise ProtocolError(f"One reply has more than {LONGEST_QUEUE:,} s of audio.")
        if item.is_due and item_id not in self._queue:
            self._queue.append(item_id)

    def _finish(self, response: Json) -> list[ToolCall]:
        """End a response, and return its tool calls."""
        if (status := response.get("status") or "completed") == "failed":
            raise ServerError((response.get("status_details") or {}).get("error") or response)
        raw, spoken = self._raw_calls, self._response_items
        self.is_responding, self._raw_calls, self._response_items = False, {}, set()
        for output in response.get("output") or ():
            if output.get("type") == "function_call":
                raw.setdefault(output["call_id"], (output["name"], output["arguments"]))
        self.outputs += bool(raw or spoken)
        if status == "completed":
            self._check_heard([self._items[one] for one in spoken - self._cut])
        calls = []
        for call_id, (name, arguments) in raw.items():
            try:
                calls.append(ToolCall(call_id, name + "", parse_arguments(arguments)))
            except UnusableReply:
                if status != "cancelled":  # else the user cut it off as it was being written
                    raise
        return calls

    @staticmethod
    def _check_heard(items: list[Queued]) -> None:
        for item in items:
            if item.text.strip() and not (item.played or item.audio):
                raise ProtocolError("A reply has a transcript but no audio.")
            if not item.text and item.played + len(item.audio) > RATE:
                raise ProtocolError(_NO_TRANSCRIPT)

    def _play(self) -> tuple[Chunk, bytes]:
        if not self._queue:
            return QUIET, b""
        item = self._items[self._queue[0]]
        played = item.play(self._tick_bytes)
        if not item.is_due:
            del self._queue[0]
        return played

    def _drop_queue(self) -> None:
        """Drop what has not been played, and tell the server how much of each item was."""
        for item_id in [one for one in self._queue if self._items[one].audio]:
            item = self._items[item_id]
            place = {"content_index": 0, "audio_end_ms": item.played * 1000 // RATE}
            self._outbox.append({"type": "conversation.item.truncate", "item_id": item_id, **place})
            item.audio.clear()
            self._cut.add(item_id)
            self._queue.remove(item_id)


def _check_formats(session: Json) -> None:
    for way, settings in (session.get("audio") or {}).items():
        if (kind := ((settings or {}).get("format") or MU_LAW).get("type")) != MU_LAW["type"]:
            raise Unsupported(f"Its {way} audio is {kind}, and a call needs {MU_LAW['type']}.")
