"""A realtime agent, a user and its voice, none of whom ever ends the call."""

import argparse
import asyncio
import itertools
import random
import time
from collections.abc import Iterator

import numpy as np
import uvloop
from aiohttp import WSMsgType, web

from rig.speech import RATE, SECONDS, WAV
from seatau_harness.common.jsontext import decode, encode
from seatau_harness.common.process import room_for
from seatau_harness.domains.messages import Message, ToolCall
from seatau_harness.localization.packs.pack import starter_pack
from seatau_harness.scripted.realtime import ScriptedRealtime
from seatau_harness.voice.audio import to_wav

WORDS = starter_pack().text("tau2/domains/retail/policy.md").split()
SOUND = np.frombuffer(WAV[44:], np.int16)
stats = {"first_request": None, "open": 0, "most_open": 0}


def sentence(characters: int) -> str:
    """Random words, which compress worse than real speech."""
    return " ".join(random.choices(WORDS, k=characters))[:characters]


def moves() -> Iterator[Message]:
    for number in itertools.count():
        yield Message("assistant", None, (ToolCall(f"c{number}", "list_all_product_types", {}),))
        yield Message("assistant", sentence(200))


async def talk(request: web.Request) -> web.WebSocketResponse:
    socket, agent = web.WebSocketResponse(), ScriptedRealtime(moves().__next__)
    await socket.prepare(request)
    stats["first_request"] = stats["first_request"] or time.time()
    stats["open"] += 1
    stats["most_open"] = max(stats["most_open"], stats["open"])
    try:
        await socket.send_frame(encode(agent.greeting()), WSMsgType.TEXT)
        async for message in socket:
            for answer in agent.answer(decode(message.data)):
                await socket.send_frame(encode(answer), WSMsgType.TEXT)
    except ConnectionError:
        pass
    finally:
        stats["open"] -= 1
    return socket


async def chat(request: web.Request) -> web.Response:
    body = await request.read()
    said = sentence(150)
    if b"MURMUR" in body:
        said = random.choices(["INTERRUPT", "MURMUR", "LISTEN"], [5, 5, 90])[0]
    choice = {"message": {"role": "assistant", "content": said}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 1 + len(said) // 4}
    return web.json_response({"choices": [choice], "usage": usage})


async def speak(request: web.Request) -> web.Response:
    seconds = min(SECONDS, len((await request.json())["input"]) / 15)
    return web.Response(body=to_wav(SOUND[: round(seconds * RATE)], RATE), content_type="audio/wav")


async def report(request: web.Request) -> web.Response:
    return web.json_response(stats)


async def serve() -> None:
    app = web.Application()
    app.add_routes([web.get("/v1/realtime", talk), web.get("/v1/stats", report)])
    app.add_routes([web.post("/v1/chat/completions", chat), web.post("/v1/audio/speech", speak)])
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    room_for(12_000)
    uvloop.run(serve())
