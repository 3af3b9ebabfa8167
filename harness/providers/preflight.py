"""One tiny call to each model, so that a wrong key or server shows before money is spent."""

import time

import anyio

from seatau_harness.common.errors import InputError
from seatau_harness.conversation.chat import Chat, Request, Tools
from seatau_harness.providers.client import Client
from seatau_harness.providers.coordinator import Unanswered
from seatau_harness.providers.failures import Failure
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.rate_limiter import Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.rows import call_row

OWNER = "preflight"
MOST_RETRIES = 4  # nobody wants to wait minutes to hear of a wrong port
_PARAMETERS = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_TOOL = {"name": "echo", "description": "Repeat a word.", "parameters": _PARAMETERS}


async def try_route(
    client: Client, sweep: str, route: Route, with_tools: bool, settings: CallSettings
) -> None:
    """Raises `InputError` if a setting must change, and `Stopped` if the server is down."""
    chat = Chat(messages=[{"role": "user", "content": "Reply with the word OK."}])
    tools = Tools([{"type": "function", "function": _TOOL}]) if with_tools else None
    deadline, failures = time.monotonic() + settings.preflight_wait, 0
    failed = f"The preflight of the {route.role} model {route.model} at {route.host} failed."
    while True:
        try:
            answer = await client.call_once(route, Request(route.role, chat, tools))
        except Unanswered as error:
            raise InputError(f"{failed} {error}") from None
        except Failure as failure:
            if failure.kind != "retry":
                raise InputError(f"{failed} {failure.message}") from None
            if failures >= min(route.max_retries, MOST_RETRIES) and time.monotonic() > deadline:
                advice = "If the server is still starting, give --preflight-wait."
                raise Stopped(f"{failed} {failure.message} {advice}") from None
            failures += 1
            await anyio.sleep(1 if settings.preflight_wait else min(settings.retry_delay, 1))
        else:
            client.coordinator.write(
                [call_row(Journal(client, sweep, OWNER).record_of(route, answer))]
            )
            if answer.fault and answer.fault.kind != "malformed":  # every episode would score 0
                advice = "Check its arguments, such as max_tokens."
                raise InputError(f"{failed} {answer.fault.message} {advice}")
            return
