"""The clients that are measured, each run as a process of its own. All use the same event loop.

    python -m rig.clients floor|litellm URL BODY_FILE CALLS CONCURRENCY
    python -m rig.clients sweep SETTINGS_AS_JSON

Each writes its event loop's lag to lag.json in the current folder.
"""

import asyncio
import json
import os
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import orjson
import uvloop

TICK_SECONDS = 0.05


async def repeat(call: Callable[[], Awaitable[Any]], calls: str, concurrency: str) -> None:
    left = iter(range(int(calls)))

    async def work() -> None:
        for _ in left:
            await call()

    await asyncio.gather(*(work() for _ in range(int(concurrency))))


async def floor(url: str, body_file: str, *load: str) -> None:
    """A bare aiohttp POST: serialise the request, send it, parse the reply."""
    import aiohttp

    body, headers = orjson.loads(Path(body_file).read_bytes()), {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def call() -> None:
            data = orjson.dumps(body)
            async with session.post(f"{url}/chat/completions", data=data, headers=headers) as reply:
                orjson.loads(await reply.read())

        await repeat(call, *load)


async def litellm(url: str, body_file: str, *load: str) -> None:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    from litellm import acompletion

    body = orjson.loads(Path(body_file).read_bytes())
    body["model"] = f"openai/{body['model']}"
    await repeat(lambda: acompletion(**body, api_base=url, api_key="none"), *load)


async def sweep(settings: str) -> None:
    from seatau_harness import sweep_async

    result = await sweep_async(**json.loads(settings))
    if not result.complete:
        raise SystemExit(f"The sweep did not finish: {result.reasons}")


async def main(client: str, *arguments: str) -> None:
    lags: list[tuple[float, float]] = []

    async def tick() -> None:
        while True:
            due = time.time() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            lags.append((due, max(0.0, time.time() - due)))

    ticker = asyncio.create_task(tick())
    await {"floor": floor, "litellm": litellm, "sweep": sweep}[client](*arguments)
    ticker.cancel()
    Path("lag.json").write_text(json.dumps(lags))


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
