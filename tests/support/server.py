"""An OpenAI-compatible server on 127.0.0.1 whose every response a test can decide.

    with Provider(lambda call: error(500) if call.number == 1 else None) as provider:
        cli("sweep", *provider.flags(), "--num-tasks", 1)

A behaviour takes a `Call` and returns a response, or None for the default one. It may be async.
By default the model's name picks the part: a name with "agent" or "user" in it holds a short
conversation of six calls with one tool call, and any other name is a judge that agrees.
"""

import ast
import asyncio
import inspect
import json
import re
import threading
import time
from dataclasses import dataclass

from aiohttp import web

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
ONE_CELL = ["--data", "starter", "--scenarios", "english", "--domains", "retail"]
CALLS_AN_EPISODE = 6
PRICE = {"input": 10, "output": 100, "cached_input": 1}
PRICES = ("--prices", json.dumps({f"openai/{role}": PRICE for role in ("agent", "user", "judge")}))

USER_LINES = {  # by how the user's prompt names its language
    "(ภาษาไทย)": ("ช่วยรวมยอดให้หน่อยค่ะ", "มีเท่านี้ใช่ไหมคะ", "ขอบคุณค่ะ"),
    "(Tiếng Việt)": ("Vui lòng cộng giúp tôi.", "Chỉ có vậy thôi à?", "Cảm ơn bạn."),
    "(Bahasa Indonesia)": ("Tolong jumlahkan semua ini.", "Apakah itu saja?", "Terima kasih."),
    "(简体中文)": ("请把这些加起来。", "就只有这些吗？", "非常感谢。"),
    "(Tagalog)": ("Pakisuma po ang mga ito.", "Iyon na po ba ang lahat?", "Maraming salamat."),
    "": ("Please add these up.", "Is that all?", "Thank you."),
}


@dataclass
class Call:
    number: int  # from 1, over all models
    body: dict
    request: web.Request
    time: float

    @property
    def model(self):
        return self.body.get("model", "")

    @property
    def role(self):
        return next((role for role in ("agent", "user") if role in self.model), "judge")

    @property
    def messages(self):
        return self.body["messages"]

    @property
    def turn(self):
        """How many replies of this model the request already holds."""
        return sum(m["role"] == "assistant" for m in self.messages) - (self.role == "agent")


def completion(content=None, tool_calls=(), *, finish_reason=None, usage=USAGE, message=(), **top):
    """`tool_calls` are (name, arguments) pairs; arguments that are text are sent as they are."""
    calls = [
        {
            "id": f"call_{index}",
            "type": "function",
            "function": {
                "name": name,
                "arguments": args if isinstance(args, str) else json.dumps(args),
            },
        }
        for index, (name, args) in enumerate(tool_calls)
    ]
    said = {"role": "assistant", "content": content, **({"tool_calls": calls} if calls else {})}
    reason = finish_reason or ("tool_calls" if calls else "stop")
    choice = {"index": 0, "message": said | dict(message), "finish_reason": reason}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}
    return body | {"usage": usage} | top


def error(status, message="It went wrong.", headers=None, **fields):
    return web.json_response(
        {"error": {"message": message, **fields}}, status=status, headers=headers
    )


def verdicts(call, met=True):
    listed = re.findall(r"\[['\"].*['\"]\]", call.messages[-1]["content"])
    assertions = ast.literal_eval(listed[-1]) if listed else []
    return [{"expectedOutcome": a, "reasoning": "So.", "metExpectation": met} for a in assertions]


def default_reply(call, **options):
    if call.role == "judge":
        return completion(json.dumps({"results": verdicts(call)}), **options)
    if call.role == "user":
        prompt = str(call.messages[0]["content"])
        lines = next(lines for language, lines in USER_LINES.items() if language in prompt)
        return completion(lines[min(call.turn, 2)] + " ###STOP###" * (call.turn >= 2), **options)
    if call.turn == 0 and call.body.get("tools"):
        return completion(None, [("calculate", {"expression": "2 + 3"})], **options)
    return completion("The sum of those is five.", **options)


def costing(cost):
    return lambda call: default_reply(call, usage=USAGE | {"cost": cost})


class Provider:
    def __init__(self, behaviour=None, latency=0.0, tls=None):
        self.behaviour, self.latency, self._tls = behaviour, latency, tls
        self.calls = []
        self.in_flight = self.peak_in_flight = 0

    def flags(self, cell=ONE_CELL):
        """For a quick sweep with this server in all three roles, stored in s.db."""
        return [
            *cell, "--store", "s.db", "--api-base", self.url, "--agent-llm", "openai/agent",
            "--user-llm", "openai/user", "--judge-llm", "openai/judge", "--no-preflight",
            "--no-report", "--retry-delay", "0.01",
        ]  # fmt: skip

    def calls_to(self, role):
        return [call for call in self.calls if call.role == role]

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _routes(self):
        return [web.post("/{path:.*}", self._handle)]

    async def _start(self):
        app = web.Application(client_max_size=1 << 28)
        app.add_routes(self._routes())
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _handle(self, request):
        body = json.loads(await request.read())
        call = Call(len(self.calls) + 1, body, request, time.monotonic())
        self.calls.append(call)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.latency)
            response = self.behaviour(call) if self.behaviour else None
            if inspect.isawaitable(response):
                response = await response
        finally:
            self.in_flight -= 1
        response = default_reply(call) if response is None else response
        return web.json_response(response) if isinstance(response, dict) else response
