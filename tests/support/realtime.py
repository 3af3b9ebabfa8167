"""The test server with a Realtime socket, and a check of events against OpenAI's SDK."""

import asyncio
import inspect
import itertools
from dataclasses import dataclass, field
from functools import cache

from aiohttp import web
from openai.types import realtime
from pydantic import BaseModel, TypeAdapter

from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.scripted.realtime import ScriptedRealtime
from support.server import Provider
from support.speech import SpeechProvider

ADD = Message("assistant", None, (ToolCall("c1", "calculate", {"expression": "2 + 3"}),))
SUM = Message("assistant", "The sum of those is five.")


@cache
def _adapter(side):
    return TypeAdapter(getattr(realtime, f"Realtime{side}Event"))


def validate(side, event):
    """Raise unless the SDK takes this `Client` or `Server` event, and knows all its fields."""

    def check(value):
        if isinstance(value, BaseModel):
            assert not value.model_extra, (event["type"], value.model_extra)
            value = list(vars(value).values())
        for member in value if isinstance(value, list) else ():
            check(member)

    check(_adapter(side).validate_python(event, strict=True))


@dataclass
class Session:
    number: int  # from 1
    request: web.Request
    socket: web.WebSocketResponse
    agent: ScriptedRealtime
    received: list = field(default_factory=list)


class RealtimeProvider(SpeechProvider):
    """`on_event(session, event, answers)` returns what to send, or None for `answers`."""

    def __init__(self):
        super().__init__()
        self.on_event = self.refusal = None
        self.sessions, self.open, self.most_open, self.appends = [], 0, 0, 0
        self.moves = lambda: itertools.chain([ADD], itertools.repeat(SUM))

    def flags(self, *cell):
        voice = ["--tts-model", "openai/voice", "--tts-voice", "ann"]
        line = ["--channels", "duplex", "--speech-complexity", "control"]
        return [*Provider.flags(self, *cell), *line, *voice]

    def _routes(self):
        return [*super()._routes(), web.get("/v1/realtime", self._talk)]

    async def _talk(self, request):
        if self.refusal and (response := self.refusal(request)):
            return response
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        agent = ScriptedRealtime(self.moves().__next__)
        self.sessions.append(session := Session(len(self.sessions) + 1, request, socket, agent))
        self.open += 1
        self.most_open = max(self.most_open, self.open)
        try:
            await socket.send_json(agent.greeting())
            async for message in socket:
                session.received.append(event := message.json())
                answers = agent.answer(event)
                chosen = self.on_event and self.on_event(session, event, answers)
                chosen = await chosen if inspect.isawaitable(chosen) else chosen
                for answer in answers if chosen is None else chosen:
                    await socket.send_json(answer)
                if event["type"] == "input_audio_buffer.append" and not socket.closed:
                    await socket.send_json({"type": "tick.done"})
        finally:
            self.open -= 1
        return socket


async def tick_in_step(link, events):
    """Stands for `SocketLink.tick`: a tick ends when the test's server has answered it."""
    answers = await link.ask(events, "tick.done")
    await asyncio.sleep(0)
    return answers, False
