"""The changes to a request's form that some endpoints demand.

An adaptation is known by the sentence that announces it, which is also how it is stored. It is
applied on the way out, after the journal has been consulted, so it changes no digest or identity.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.conversation.chat import Request, Tools

RESPONSES = "requests go to the Responses API"
STREAM = "replies are streamed"
USER_FIRST = "the user speaks first"
ALTERNATING = "consecutive user messages are joined"
NO_SYSTEM = "the system prompt is sent as a user message"
INLINE_REFS = "$ref in tool schemas is inlined"
COMPLETION_TOKENS = "max_tokens is sent as max_completion_tokens"
BLANK_ARGUMENTS = "blank tool arguments are read as {}"

# It has no words, since a greeting in any language would sway the language of the replies.
FIRST_MESSAGE = encode({"role": "user", "content": "..."})
_STREAMING = {"stream": True, "stream_options": {"include_usage": True}}
# The reasoning comes back encrypted and is carried by us, so the provider need store nothing.
_STATELESS = {"store": False, "include": ["reasoning.encrypted_content"]}


def left_out(argument: str) -> str:
    """`max_tokens` is not dropped: the models that refuse it know it by another name."""
    return COMPLETION_TOKENS if argument == "max_tokens" else f"{argument} is left out"


def extend(adaptations: list[str], more: Iterable[str]) -> None:
    adaptations += [adaptation for adaptation in more if adaptation not in adaptations]


def adapted_args(provider: str, args: Json, adaptations: Collection[str]) -> Json:
    if RESPONSES in adaptations and provider in ("openai", "azure"):
        args = _STATELESS | args
    if STREAM in adaptations and left_out("stream") not in adaptations:
        args = args | _STREAMING
    if COMPLETION_TOKENS in adaptations and "max_tokens" in args:
        args = args | {"max_completion_tokens": args["max_tokens"]}
    return {name: value for name, value in args.items() if left_out(name) not in adaptations}


def adapted_request(request: Request, adaptations: Collection[str]) -> Request:
    """The request itself, if these adaptations change nothing in it."""
    if not any(one in adaptations for one in (NO_SYSTEM, USER_FIRST, ALTERNATING, INLINE_REFS)):
        return request
    given, tools = request.chat.parts, request.tools
    parts = given
    if NO_SYSTEM in adaptations and _role(parts[0]) == "system":
        parts = _joined([encode(decode(parts[0]) | {"role": "user"}), *parts[1:]])
    if USER_FIRST in adaptations:
        start = int(_role(parts[0]) == "system")
        if len(parts) == start or _role(parts[start]) != "user":
            parts = [*parts[:start], FIRST_MESSAGE, *parts[start:]]
    if ALTERNATING in adaptations:
        parts = _joined(parts)
    if INLINE_REFS in adaptations and tools and has_refs(tools):
        tools = _inlined(tools)
    if parts == given and tools is request.tools:
        return request
    return replace(request, chat=request.chat.sent_as(parts), tools=tools)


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
