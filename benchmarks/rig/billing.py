"""The scripted server with a bill, and an agent that is dear in one of five ways.

usual      Its replies have a log-normal length, of 200 tokens at the median.
long       After its first 100 replies, every reply has 32,000 tokens.
failing    Every other reply is an error inside HTTP 200, with its usage.
stalling   Every tenth is that long, and never arrives.
reasoning  Every reply has 25 KB of reasoning, given twice as OpenRouter gives it.

The agent costs $0.50 and $10 for a million tokens in and out, and each response reports its cost as
OpenRouter's do. /stats gives the dollars `billed`, whether or not the client heard of them.
"""

import argparse
import random
from dataclasses import dataclass
from typing import Any

import orjson
import uvloop

from rig.scripts import scripts_for
from rig.server import Provider, Stats, response, serve
from seatau_harness.localization.packs.pack import open_pack

INPUT, OUTPUT, OTHER_CALL = 0.5e-6, 10e-6, 0.0001  # dollars
SHORT_REPLY, SHORT_REPLIES, LONG_REPLY = 40, 100, 32_000
REASONING_BYTES = 25_000


@dataclass
class Bill(Stats):
    billed: float = 0.0
    agent_calls: int = 0


class Billing(Provider):
    stats: Bill

    def __init__(self, options: argparse.Namespace) -> None:
        pack = open_pack(options.data)
        super().__init__({"retail": scripts_for(pack, "retail")}, options.latency, 0)
        self.stats, self._way, self._random = Bill(), options.way, random.Random(0)
        # Words in a random order compress less well than prose does.
        self._words = pack.text("tau2/domains/retail/policy.md").split()

    def answer(self, body: bytes) -> bytes:
        stats, request = self.stats, orjson.loads(body)
        if not request["model"].startswith("agent"):
            stats.billed += OTHER_CALL
            return super().answer(body)
        stats.agent_calls += 1
        stalls = self._way == "stalling" and stats.agent_calls % 10 == 0
        is_long = stalls or (self._way == "long" and stats.agent_calls > SHORT_REPLIES)
        wanted = LONG_REPLY if is_long else SHORT_REPLY
        if self._way == "usual":
            wanted = round(200 * self._random.lognormvariate(0, 0.8))
        prompt, reply = len(body) // 4, min(wanted, request.get("max_tokens", wanted))
        cost = prompt * INPUT + reply * OUTPUT
        stats.billed += cost
        fields: dict[str, Any] = {"choices": [choice := orjson.loads(self.say(body))]}
        if reply < wanted:
            choice["finish_reason"] = "length"
        if self._way == "failing" and stats.agent_calls % 2:
            fields = {"error": {"code": 502, "message": "The upstream host failed."}}
        elif self._way == "reasoning":
            text = " ".join(self._random.choices(self._words, k=REASONING_BYTES // 5))
            text = text[:REASONING_BYTES]
            details = [{"type": "reasoning.text", "text": text}]
            choice["message"] |= {"reasoning": text, "reasoning_details": details}
        usage = {"prompt_tokens": prompt, "completion_tokens": reply, "cost": cost}
        return b"" if stalls else response(orjson.dumps(fields | {"usage": usage}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="starter")
    parser.add_argument("--latency", type=float, default=0.0)
    parser.add_argument("--way", choices=["usual", "long", "failing", "stalling", "reasoning"])
    uvloop.run(serve(Billing(parser.parse_args())))
