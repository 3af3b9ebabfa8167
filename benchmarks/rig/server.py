"""A scripted OpenAI-compatible server on 127.0.0.1, cheap enough not to be what is measured.

It keeps no conversations. The model's name picks the speaker (`agent-DOMAIN-LANGUAGE`,
`user-LANGUAGE`, else the judge), and the number of messages picks the line. The user's first line
holds a ticket number, which picks the agent's script. GET /stats gives counters, and GET /sample a
request of about the mean size.
"""

import argparse
import ast
import asyncio
import json
import math
import re
import time
import zlib
from collections import deque
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import uvloop

from rig.scripts import LINES, Call, scripts_for
from seatau_harness.common.process import room_for
from seatau_harness.localization.packs.pack import open_pack

USER_TURNS = 11
_MODEL = re.compile(rb'"model":\s*"([^"]*)"')
_TICKET = re.compile(rb"\[ticket (\d+)\]")
_LENGTH = re.compile(rb"\r\ncontent-length:\s*(\d+)", re.IGNORECASE)


@dataclass
class Stats:
    answered: int = 0
    refused: int = 0
    abandoned: int = 0  # the client had gone when the reply was ready
    in_flight: int = 0
    peak_in_flight: int = 0
    request_bytes: int = 0
    first_request: float | None = None
    last_reply: float | None = None


def choice(content: str | None, call: Call | None = None, number: int = 0) -> bytes:
    message: dict[str, Any] = {"role": "assistant", "content": content}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": f"call_{number}", "type": "function", "function": function}]
    reason = "tool_calls" if call else "stop"
    return json.dumps({"index": 0, "message": message, "finish_reason": reason}).encode()


def response(body: bytes, status: bytes = b"200 OK") -> bytes:
    head = b"HTTP/1.1 %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % (status, len(body)) + body


class Provider:
    def __init__(
        self, scripts: dict[str, list[list[Call | None]]], latency: float, rpm: int
    ) -> None:
        self.scripts, self.latency, self.rpm = scripts, latency, rpm
        self.stats = Stats()
        self.samples: list[bytes] = []
        self._admitted: deque[float] = deque()
        self._agent_line = cache(self._make_agent_line)

    def refusal(self) -> bytes | None:
        """At most `rpm` requests are let in during any 60 seconds."""
        now = time.monotonic()
        while self._admitted and self._admitted[0] <= now - 60:
            self._admitted.popleft()
        if len(self._admitted) < self.rpm:
            self._admitted.append(now)
            return None
        self.stats.refused += 1
        wait = math.ceil(self._admitted[0] + 60 - now)
        status = b"429 Too Many Requests\r\nRetry-After: %d" % wait
        return response(b'{"error":{"message":"Slow down."}}', status)

    def say(self, body: bytes) -> bytes:
        """The speaker's next line, as a choice."""
        named = _MODEL.search(body)
        speaker, *details = (named[1].decode() if named else "").split("-")
        # Quotes inside JSON strings are escaped, so these count only whole keys and values.
        if speaker == "agent":
            ticket = _TICKET.search(body)
            step = body.count(b'"user"') + body.count(b'"tool_call_id"') - 1
            return self._agent_line(*details[:2], int(ticket[1]) if ticket else 0, step)
        if speaker == "user":
            turn = body.count(b'"assistant"')
            ticket_text = f" [ticket {zlib.crc32(body) % 100_000}]" if turn == 0 else ""
            stop = " ###STOP###" if turn >= USER_TURNS - 1 else ""
            return choice(f"{LINES[details[0]][0]} ({turn}){ticket_text}{stop}")
        return choice(_verdicts(json.loads(body)["messages"][-1]["content"]))

    def answer(self, body: bytes) -> bytes:
        said, tokens = self.say(body), len(body) // 4
        return response(
            b'{"id":"1","object":"chat.completion","created":1,"model":"m","choices":[%b],"usage":'
            b'{"prompt_tokens":%d,"completion_tokens":40,"total_tokens":%d,"cost":0.0001}}'
            % (said, tokens, tokens + 40)
        )

    def _make_agent_line(self, domain: str, language: str, ticket: int, step: int) -> bytes:
        script = self.scripts[domain][ticket % len(self.scripts[domain])]
        call = script[step] if 0 <= step < len(script) else None
        return choice(None, call, step) if call else choice(f"{LINES[language][1]} ({step})")

    def sample(self) -> bytes:
        mean = self.stats.request_bytes / self.stats.answered
        return min(self.samples, key=lambda body: abs(len(body) - mean))


def _verdicts(prompt: str) -> str:
    listed = re.findall(r"\[['\"].*['\"]\]", prompt)
    met = {"reasoning": "The agent did so.", "metExpectation": True}
    outcomes = ast.literal_eval(listed[-1]) if listed else []
    return json.dumps({"results": [{"expectedOutcome": one, **met} for one in outcomes]})


class Connection(asyncio.Protocol):
    def __init__(self, provider: Provider) -> None:
        self._provider, self._buffer = provider, b""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def abort(self) -> None:
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        while (head_end := self._buffer.find(b"\r\n\r\n")) >= 0:
            head = self._buffer[:head_end]
            length = _LENGTH.search(head)
            end = head_end + 4 + (int(length[1]) if length else 0)
            if len(self._buffer) < end:
                return
            body, self._buffer = self._buffer[head_end + 4 : end], self._buffer[end:]
            self._handle(head, body)

    def _handle(self, head: bytes, body: bytes) -> None:
        provider, stats = self._provider, self._provider.stats
        if head.startswith(b"GET"):
            shown = provider.sample() if b"/sample" in head else json.dumps(asdict(stats)).encode()
            self._transport.write(response(shown))
            return
        stats.first_request = stats.first_request or time.time()
        if provider.rpm and (refusal := provider.refusal()):
            self._transport.write(refusal)
            return
        stats.request_bytes += len(body)
        stats.in_flight += 1
        stats.peak_in_flight = max(stats.peak_in_flight, stats.in_flight)
        if stats.answered % 7 == 0 and len(provider.samples) < 2000 and b'"tools"' in body:
            provider.samples.append(body)
        asyncio.get_running_loop().call_later(provider.latency, self._send, provider.answer(body))

    def _send(self, reply: bytes) -> None:
        stats = self._provider.stats
        stats.in_flight -= 1
        if self._transport.is_closing():
            stats.abandoned += 1
            return
        stats.answered += 1
        stats.last_reply = time.time()
        self._transport.write(reply)


async def listen(
    provider: Provider, connections: list[Connection] | None = None
) -> tuple[asyncio.Server, str]:
    """The server and its URL. Each connection that it accepts is added to `connections`."""

    def accept() -> Connection:
        connection = Connection(provider)
        if connections is not None:
            connections.append(connection)
        return connection

    server = await asyncio.get_running_loop().create_server(accept, "127.0.0.1", 0, backlog=16384)
    return server, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


async def serve(provider: Provider) -> None:
    server, url = await listen(provider)
    print(url, flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="starter")
    parser.add_argument("--latency", type=float, default=0.0)
    parser.add_argument("--rpm", type=int, default=0)
    options = parser.parse_args()
    room_for(12_000)
    pack = open_pack(options.data)
    all_scripts = {domain: scripts_for(pack, domain) for domain in pack.domain_folders}
    uvloop.run(serve(Provider(all_scripts, options.latency, options.rpm)))
