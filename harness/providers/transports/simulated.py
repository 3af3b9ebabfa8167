"""A transport that asks the scripted models, so that their calls are handled as real ones are."""

import anyio

from seatau_harness import scripted
from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN
from seatau_harness.providers.transports import Transport
from seatau_harness.store.values import Usage


class SimulatedTransport(Transport):
    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        await anyio.sleep(0)  # nothing else here waits, and the dashboard needs its turn
        reply = scripted.answer(route.bare_model, request, args.get("seed", 0))
        written = (reply.content or "") + "".join(c.name + c.arguments for c in reply.tool_calls)
        prompt, completion = request.size, len(written.encode(errors="replace"))
        usage = Usage(round(prompt / BYTES_A_TOKEN), 0, round(completion / BYTES_A_TOKEN), 0, 0.0)
        return Answer(reply, usage, route.host)
