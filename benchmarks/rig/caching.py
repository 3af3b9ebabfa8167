"""The scripted server with prompt caches, to measure what a client's requests would cost.

It prints one line of URLs: first a load balancer that picks a replica at random, then each
replica's own. A token is four bytes, and a cache works on whole blocks: the tools, then each
message. An entry can be read as soon as its request has arrived, and never expires.

- A replica caches every prefix by itself, as vLLM does, and evicts the least recently used blocks
  past --capacity tokens.
- A model with `claude` in its name caches only prefixes of 1,024 tokens or more that end at a
  `cache_control` mark, and looks back 20 blocks from each mark. A read costs 0.1 of the input price
  and a write 1.25. It refuses a fifth mark, and a mark on empty text. Other models refuse any mark.

/stats counts the agent's calls only. `billed` is the tokens computed or, for Claude, paid for at
the input price. `least` is the same for one endless cache that is used perfectly.
"""

import argparse
import asyncio
import json
import random
from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import Any, NamedTuple

import orjson
import uvloop

from rig.scripts import scripts_for
from rig.server import Connection, Provider, Stats, listen, response
from seatau_harness.localization.packs.pack import open_pack

READ, WRITE = 0.1, 1.25
MOST_MARKS, LOOK_BACK, SHORTEST = 4, 20, 1024


class Block(NamedTuple):
    prefix: int  # a hash of it and all before it
    tokens: int
    is_marked: bool


@dataclass
class CacheStats(Stats):
    prompt_tokens: int = 0
    billed: float = 0
    least: float = 0
    by_replica: list[int] = field(default_factory=list)


class PrefixCache:
    def __init__(self, capacity: float) -> None:
        self._blocks: OrderedDict[int, int] = OrderedDict()
        self._room = capacity

    def use(self, blocks: list[Block]) -> int:
        """Store a prompt, and return how many of its first tokens were there already."""
        found = sum(b.tokens for b in takewhile(lambda b: b.prefix in self._blocks, blocks))
        for prefix, tokens, _ in reversed(blocks):  # a prompt's end is evicted before its start
            self._room += self._blocks.pop(prefix, 0) - tokens
            self._blocks[prefix] = tokens
        while self._room < 0:
            self._room += self._blocks.popitem(last=False)[1]
        return found


class MarkedCache:
    def __init__(self) -> None:
        self._entries: set[int] = set()

    def use(self, blocks: list[Block]) -> tuple[int, int]:
        """The tokens read and written."""
        ends = list(accumulate(block.tokens for block in blocks))
        marks = [n for n, block in enumerate(blocks) if block.is_marked and ends[n] >= SHORTEST]
        seen = (n for mark in marks for n in range(max(0, mark - LOOK_BACK + 1), mark + 1))
        read = max((ends[n] for n in seen if blocks[n].prefix in self._entries), default=0)
        self._entries.update(blocks[n].prefix for n in marks)
        return read, ends[marks[-1]] - read if marks else 0


def blocks_of(request: Any) -> list[Block]:
    blocks, prefix = [], hash(request["model"])
    for message in ({"content": json.dumps(request.get("tools"))}, *request["messages"]):
        content = message.get("content")
        parts = content if isinstance(content, list) else [{"text": content}]
        text = "".join(part.get("text") or "" for part in parts)
        is_marked = any("cache_control" in part for part in parts)
        if is_marked and not text:
            raise ValueError("cache_control cannot be set for empty text blocks")
        text += json.dumps(message.get("tool_calls"))
        prefix = hash((prefix, text))
        blocks.append(Block(prefix, len(text.encode()) // 4, is_marked))
    if sum(block.is_marked for block in blocks) > MOST_MARKS * ("claude" in request["model"]):
        raise ValueError("too many blocks with cache_control")
    return blocks


class Cluster:
    """What the replicas share."""

    def __init__(self, replicas: int, capacity: float) -> None:
        self.stats = CacheStats(by_replica=[0] * replicas)
        self._caches = [PrefixCache(capacity) for _ in range(replicas)]
        self._endless, self._marked = PrefixCache(float("inf")), MarkedCache()

    def usage(self, model: str, blocks: list[Block], replica: int) -> dict[str, Any]:
        stats, total, written = self.stats, sum(block.tokens for block in blocks), 0
        known = self._endless.use(blocks)
        if "claude" in model:
            read, written = self._marked.use(blocks)
            stats.billed += READ * read + WRITE * written + total - read - written
            stats.least += READ * known + WRITE * (total - known)
        else:
            read = self._caches[replica].use(blocks)
            stats.billed += total - read
            stats.least += total - known
        stats.prompt_tokens += total
        stats.by_replica[replica] += 1
        details = {"cached_tokens": read, "cache_write_tokens": written}
        return {"prompt_tokens": total, "completion_tokens": 40, "prompt_tokens_details": details}


class Front(Provider):
    """One address, with these replicas behind it."""

    def __init__(self, options: argparse.Namespace, cluster: Cluster, replicas: list[int]) -> None:
        super().__init__(options.scripts, options.latency, 0)
        self.stats, self._cluster, self._replicas = cluster.stats, cluster, replicas
        self._random = random.Random(0)

    def answer(self, body: bytes) -> bytes:
        request = orjson.loads(body)
        try:
            blocks = blocks_of(request)
        except ValueError as error:
            return response(orjson.dumps({"error": {"message": str(error)}}), b"400 Bad Request")
        if not request["model"].startswith("agent"):
            return super().answer(body)
        usage = self._cluster.usage(request["model"], blocks, self._random.choice(self._replicas))
        return response(b'{"choices":[%b],"usage":%b}' % (self.say(body), orjson.dumps(usage)))


async def kill(
    server: asyncio.Server, connections: list[Connection], stats: Stats, at: int
) -> None:
    """As when its process dies: the port closes, and open calls are cut off."""
    while stats.answered < at:
        await asyncio.sleep(0.01)
    server.close()
    for connection in connections:
        connection.abort()


async def serve(options: argparse.Namespace) -> None:
    cluster, numbers = Cluster(options.replicas, options.capacity), list(range(options.replicas))
    urls = []
    for behind in (numbers, *([number] for number in numbers)):
        connections: list[Connection] = []
        server, url = await listen(Front(options, cluster, behind), connections)
        urls.append(url)
    print(*urls, flush=True)
    if options.kill_at:
        await kill(server, connections, cluster.stats, options.kill_at)
    await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="starter")
    parser.add_argument("--latency", type=float, default=0.0)
    parser.add_argument("--replicas", type=int, default=1)
    parser.add_argument(
        "--capacity", type=float, default=float("inf"), help="tokens a replica keeps"
    )
    parser.add_argument("--kill-at", type=int, help="kill the last replica after this many replies")
    arguments = parser.parse_args()
    arguments.scripts = {"retail": scripts_for(open_pack(arguments.data), "retail")}
    uvloop.run(serve(arguments))
