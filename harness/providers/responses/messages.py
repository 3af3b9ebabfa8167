"""From the messages of a response's choices to one `Reply`.

Nothing that was said is dropped or changed: each part is merged into the reply, or fails the call.
"""

import json
from collections.abc import Iterator, Sequence

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import RawCall, Reply
from seatau_harness.providers.responses.failures import Failure

# What a model may need to see again: its reasoning, or a signature of it.
CARRIED = (
    "reasoning",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "thinking_blocks",
    "thought_signature",
    "extra_content",
)
_ORDINARY = {"role", "content", "tool_calls", "id", "type", "function"}  # in a message or a call
_KNOWN = {*_ORDINARY, *CARRIED, "refusal", "function_call", "tool_call_id"}
_MEDIA = ("audio", "images")
_THINKING = ("thinking", "redacted_thinking", "reasoning", "reasoning_text")  # types of parts


def merged_reply(messages: Sequence[Json], finish_reason: str | None) -> Reply:
    """Return the reply that the messages make up. Some gateways give each part its own choice."""
    texts: list[str] = []
    calls: list[RawCall] = []
    carried: Json = {}
    for message in messages:
        text, made = _text(message), message.get("tool_calls") or []
        if isinstance(parts := message.get("content"), list):
            made = made or [_as_call(part) for part in parts if part.get("type") == "tool_use"]
            if any(map(_is_thinking, parts)):  # it goes back to the model as it came
                _carry(carried, {"content": [p for p in parts if p.get("type") != "tool_use"]})
        if not message.keys() <= _ORDINARY:
            _refuse_unread(message, is_empty=not (text or made))
            _carry(carried, _carried(message))
            if not made and (function := message.get("function_call")):
                made = [{"function": function}]
        if text is not None:
            texts.append(text)
        calls += [_call(call, index) for index, call in enumerate(made, len(calls))]
    content = "\n".join(filter(None, texts)) if texts else None
    return Reply(content, tuple(calls), carried, finish_reason)


def _text(message: Json) -> str | None:
    content, refusal = message.get("content"), message.get("refusal")
    if isinstance(content, list):
        content = "".join(_said(content))
    elif not isinstance(content, str | None):
        raise TypeError("content is not text")
    if refusal and isinstance(refusal, str) and refusal != content:
        return f"{content}\n{refusal}" if content else refusal
    return content


def _said(parts: list[Json]) -> Iterator[str]:
    for part in parts:
        kind = part.get("type") or "text"
        if _is_thinking(part) or kind in ("tool_use", "reference"):  # the last is a citation
            continue
        if kind not in ("text", "output_text", "refusal"):
            raise _unread(f"a part of the type {str(kind)[:40]!r}")
        yield part.get("text") or part.get("refusal") or ""


def _is_thinking(part: Json) -> bool:
    return part.get("type") in _THINKING or bool(part.get("thought"))


def _refuse_unread(message: Json, *, is_empty: bool) -> None:
    for name, value in message.items():
        if (
            value
            and name not in _KNOWN
            and ("call" in name.lower() or (is_empty and name in _MEDIA))
        ):
            raise _unread(f"the field {name[:40]!r}")


def _unread(what: str) -> Failure:
    return Failure("refused", f"The reply holds {what}, which cannot be read.")


def _as_call(part: Json) -> Json:
    return {"id": part.get("id"), "function": {"name": part["name"], "arguments": part["input"]}}


def _call(call: Json, index: int) -> RawCall:
    function = call["function"]
    arguments = function.get("arguments")
    return RawCall(
        str(call.get("id") or f"call_{index}"),
        str(function.get("name") or ""),
        arguments if isinstance(arguments, str) else json.dumps(arguments),
        None if call.keys() <= _ORDINARY else _carried(call) or None,
    )


def _carried(fields: Json) -> Json:
    carried = {name: fields[name] for name in CARRIED if fields.get(name)}
    aside = fields.get("provider_specific_fields") or {}
    if signatures := {
        name: value for name, value in aside.items() if value and "signature" in name
    }:
        carried["provider_specific_fields"] = signatures
    return carried


def _carry(carried: Json, more: Json) -> None:
    for name, value in more.items():
        if name in carried and (earlier := carried[name]) != value:
            value = earlier | value if isinstance(value, dict) else earlier + value
        carried[name] = value
