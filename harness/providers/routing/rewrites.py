"""Rewrites of a request's messages and tools. Each returns it as it is, if nothing changes."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.conversation.chat import Request, Tools

# It has no words, since a greeting in any language would sway the language of the replies.
FIRST_MESSAGE = encode({"role": "user", "content": "..."})


def without_system(request: Request) -> Request:
    parts = request.chat.parts
    if _role(parts[0]) != "system":
        return request
    return _sent_as(request, _joined([encode(decode(parts[0]) | {"role": "user"}), *parts[1:]]))


def with_user_first(request: Request) -> Request:
    parts = request.chat.parts
    start = int(_role(parts[0]) == "system")
    if len(parts) > start and _role(parts[start]) == "user":
        return request
    return _sent_as(request, [*parts[:start], FIRST_MESSAGE, *parts[start:]])


def alternating(request: Request) -> Request:
    parts = request.chat.parts
    return request if (joined := _joined(parts)) == parts else _sent_as(request, joined)


def with_refs_inlined(request: Request) -> Request:
    tools = request.tools
    return replace(request, tools=_inlined(tools)) if tools and has_refs(tools) else request


def _sent_as(request: Request, parts: list[bytes]) -> Request:
    return replace(request, chat=request.chat.sent_as(parts))


def has_refs(tools: Tools) -> bool:
    return b'"$ref"' in tools.encoded


def _role(part: bytes) -> str:
    """Without parsing the message, if its role comes first."""
    if part.startswith(b'{"role":"'):
        return part[9 : part.index(b'"', 9)].decode()
    return str(decode(part).get("role"))


def _joined(parts: list[bytes]) -> list[bytes]:
    joined: list[bytes] = []
    for part in parts:
        if joined and _role(part) == _role(joined[-1]) == "user":
            texts = decode(joined.pop())["content"], decode(part)["content"]
            joined.append(encode({"role": "user", "content": "\n\n".join(filter(None, texts))}))
        else:
            joined.append(part)
    return joined


@lru_cache(maxsize=256)
def _inlined(tools: Tools) -> Tools:
    def inline(schema: Json) -> Json:
        root = schema["function"].get("parameters", {})
        return schema | {"function": schema["function"] | {"parameters": _inline(root, root, ())}}

    return Tools(map(inline, tools.schemas))


def _inline(node: Any, root: Json, trail: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_inline(item, root, trail) for item in node]
    if not isinstance(node, dict):
        return node
    left_behind = ("$ref", "$defs", "definitions") if node is root else ("$ref",)
    own = {
        key: _inline(value, root, trail) for key, value in node.items() if key not in left_behind
    }
    if "$ref" not in node:
        return own
    if (ref := node["$ref"]) in trail:  # a schema that holds itself cannot be written out
        return {"type": "object"} | own
    target = root
    for step in ref.split("/")[1:]:
        target = target.get(step, {})
    return _inline(target, root, (*trail, ref)) | own
