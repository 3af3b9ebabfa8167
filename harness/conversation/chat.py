"""What passes between a participant and a model: a chat, a request and a reply.

A request repeats its whole history, so each message is serialised and hashed only once.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Literal, NamedTuple, Self

from seatau_harness.common.jsontext import Json, encode

Role = Literal[
    "agent", "user", "judge", "review", "translate", "embedding", "reranker", "tts", "asr"
]
SPEECH_ROLES = ("tts", "asr")

_CALL_ID = b'"tool_call_id":'
_LONGEST_SHARED = 8192  # bytes
_HASHER = blake2b(digest_size=8)


def _digest(data: bytes) -> bytes:
    hasher = _HASHER.copy()  # quicker than making one
    hasher.update(data)
    return hasher.digest()


@lru_cache(maxsize=512)
def _system(prompt: str) -> tuple[bytes, bytes]:
    """Thousands of live episodes share one copy of a system prompt."""
    encoded = encode({"role": "system", "content": prompt})
    return encoded, _digest(encoded)


@lru_cache(maxsize=2048)
def _shared(piece: bytes) -> bytes:
    """Return the copy of these bytes that other chats already hold, if any does."""
    return piece


class Chat:
    """An append-only list of chat-completion messages, held as JSON.

    Joined by commas, `pieces` are the messages. A tool's result is two pieces, its text and its
    call's id, so that the many episodes which read one record share its text.
    """

    __slots__ = ("digest", "pieces", "size")

    def __init__(self, system: str | None = None, messages: Iterable[Json] = ()) -> None:
        self.pieces: list[bytes] = []
        self.digest = b""
        self.size = 0
        if system is not None:
            encoded, self.digest = _system(system)
            self.pieces.append(encoded)
            self.size = len(encoded)
        for message in messages:
            self.append(message)

    def append(self, message: Json) -> None:
        encoded = encode(message)
        if message.get("role") == "tool" and len(encoded) <= _LONGEST_SHARED:
            text, found, call_id = encoded.rpartition(b"," + _CALL_ID)
            self.pieces += (_shared(text), _CALL_ID + call_id) if found else (encoded,)
        else:
            self.pieces.append(encoded)
        self.digest = _digest(self.digest + encoded)
        self.size += len(encoded)

    @property
    def parts(self) -> list[bytes]:
        """A new list of the messages, each of them whole."""
        parts: list[bytes] = []
        for piece in self.pieces:
            parts.append(parts.pop() + b"," + piece if piece.startswith(_CALL_ID) else piece)
        return parts

    def fork(self) -> Self:
        return self.sent_as(self.pieces.copy())

    def sent_as(self, parts: list[bytes]) -> Self:
        """Return a chat that has this one's digest and size, but is sent as these messages."""
        twin = type(self)()
        twin.pieces, twin.digest, twin.size = parts, self.digest, self.size
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.fork()

    def to_json(self) -> bytes:
        return b"[%b]" % b",".join(self.pieces)


class Tools:
    """Tool schemas, serialised once for all the requests that offer them."""

    __slots__ = ("digest", "encoded", "schemas")

    def __init__(self, schemas: Iterable[Json]) -> None:
        self.schemas = list(schemas)
        self.encoded = encode(self.schemas)
        self.digest = _digest(self.encoded)

    def __deepcopy__(self, memo: object) -> Self:
        return self


@dataclass(slots=True)
class Request:
    role: Role
    chat: Chat
    tools: Tools | None = None
    tool_choice: Literal["auto", "required"] = "auto"
    subject: object = None  # what it is about: never sent, but scripted models look at it
    episode: str | None = None  # whose conversation it is part of: that stays on one cache
    replica: str | None = None  # the host that has to answer it, in a rehearsal
    audio: bytes = b""  # to recognise, in mu-law; no part of the digest
    most: float | None = None  # the dollars that it can cost, if tokens do not price it

    @property
    def digest(self) -> bytes:
        return _digest(self.chat.digest + self.tools.digest) if self.tools else self.chat.digest

    @property
    def size(self) -> int:
        return self.chat.size + (len(self.tools.encoded) if self.tools else 0)


class RawCall(NamedTuple):
    """A tool call as the model wrote it. `arguments` may be anything but JSON."""

    id: str
    name: str
    arguments: str
    carried: Json | None = None  # keys to send back on this call, such as a thought signature


@dataclass(slots=True)
class Reply:
    content: str | None = None
    tool_calls: tuple[RawCall, ...] = ()
    carried: Json = field(default_factory=dict)  # reasoning to send back, to this model only
    finish_reason: str | None = None
    audio: bytes = b""  # in mu-law
