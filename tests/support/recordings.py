"""Conversations recorded from the reference: loading them, and playing them through our code."""

import hashlib
import json
import lzma
from functools import lru_cache

from seatau_harness.common.asking import UnusableReply
from seatau_harness.common.cell_id import CellId
from seatau_harness.conversation.chat import RawCall, Reply
from seatau_harness.conversation.conversation import Rules
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.localization.cells.cell import compile_cell
from seatau_harness.metrics.rewards.judge import judge
from support.talk import finished

UPSTREAM = "reference/tau2"


def load_recordings(shared, pattern="*", folder="reference"):
    """The recordings of the cells that match, such as `english__retail__*`."""
    for path in sorted((shared / folder / "conversations").glob(f"{pattern}.jsonl.xz")):
        yield from map(json.loads, filter(None, lzma.decompress(path.read_bytes()).split(b"\n")))


def load_openings(shared, folder="reference"):
    for path in sorted((shared / folder / "openings").glob("*.json.xz")):
        yield path.name, json.loads(lzma.decompress(path.read_bytes()))


def cell_of(pack, record):
    return _cell(pack, CellId(*(record[key] for key in CellId._fields)))


@lru_cache(maxsize=4)
def _cell(pack, cell_id):
    return compile_cell(pack, cell_id)


def body_of(request):
    """The messages and tools of a request, as a server would parse them."""
    body = {"messages": json.loads(request.chat.to_json())}
    return body | ({"tools": json.loads(request.tools.encoded)} if request.tools else {})


def digest(body):
    """How recordings name a request: by what a model is shown, whatever its spelling in JSON."""
    return _digest([_message(message) for message in body["messages"]], body.get("tools") or [])


def digest_of(request):
    """`digest(body_of(request))`, without parsing the same history again for each request."""
    messages = b",".join(map(_canonical_message, request.chat.parts))
    tools = _canonical_tools(request.tools.encoded) if request.tools else b"[]"
    return hashlib.sha256(b'{"messages":[%b],"tools":%b}' % (messages, tools)).hexdigest()


def _digest(messages, tools):
    return hashlib.sha256(_canonical({"messages": messages, "tools": tools})).hexdigest()


@lru_cache(maxsize=1024)
def _canonical_message(encoded):
    return _canonical(_message(json.loads(encoded)))


@lru_cache(maxsize=8)
def _canonical_tools(encoded):
    return _canonical(json.loads(encoded))


def _canonical(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode()


def _message(message):
    kept = {key: message[key] for key in ("role", "content", "tool_call_id") if message.get(key)}
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        kept.setdefault("tool_calls", []).append(
            {"id": call["id"], "name": name, "arguments": arguments}
        )
    return kept


def reply_of(call):
    calls = (RawCall(c["id"], c["name"], c["arguments"]) for c in call["reply"]["tool_calls"])
    return Reply(call["reply"]["content"], tuple(calls))


def play(pack, record):
    """Give a dialogue the recorded replies.

    Returns it, the role and digest of each of its requests, and the refusal of a reply, if any.
    """
    cell = cell_of(pack, record)
    rules = Rules(max_steps=record["max_steps"], max_errors=record["max_errors"])
    dialogue = Dialogue(cell, cell.task(record["task_id"]), agent=record["agent"], rules=rules)
    asked = []
    for call in record["calls"]:
        if dialogue.request is None:
            break
        asked.append((dialogue.request.role, digest_of(dialogue.request)))
        try:
            dialogue.take(reply_of(call))
        except UnusableReply as refusal:
            return dialogue, asked, refusal
    return dialogue, asked, None


def strictly(value):
    """Text that tells 3 from 3.0, which == does not."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def judged(conversation, reply):
    """The verdicts that this reply gives, and the request that it answers."""
    asked = []

    async def ask(messages, read, *, subject=None):
        asked.append({"messages": messages})
        return read(reply)

    verdicts = finished(judge(ask, conversation.cell, conversation.task, conversation.messages))
    return verdicts, asked[0]
