"""A streamed response, put together as the server would have sent it whole."""

import re
from collections.abc import Iterator

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.providers.responses.failures import Failure

_STARTS = (b"data:", b"event:", b":", b"id:", b"retry:")
_DONE = b"[DONE]"
_TEXTS = ("content", "reasoning", "reasoning_content", "refusal")
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def whole(status: int, body: bytes) -> bytes:
    """Any other body is returned as it is. Some servers stream even if they are not asked to."""
    if status != 200 or not body[:64].lstrip().startswith(_STARTS):
        return body
    payloads = list(_payloads(body))
    is_done = _DONE in payloads
    try:
        events = [decode(data) for data in payloads if data != _DONE]
        document = _error(events) or _response(events) or _completion(events, is_done)
    except (ValueError, LookupError, TypeError, AttributeError):
        document = None
    if document is None:
        raise Failure("retry", "The streamed response is cut off or garbled.", is_billed=True)
    return encode(document)


def _payloads(body: bytes) -> Iterator[bytes]:
    for event in re.split(rb"\r?\n\r?\n", body):
        lines = [line[5:].strip() for line in event.splitlines() if line.startswith(b"data:")]
        yield from filter(None, lines if _are_whole(lines) else [b"\n".join(lines)])


def _are_whole(lines: list[bytes]) -> bool:
    """An event may span lines, but some servers just leave out the blank line between two."""
    return all(line == _DONE or (line[:1], line[-1:]) == (b"{", b"}") for line in lines)


def _error(events: list[Json]) -> Json | None:
    for event in events:
        if event.get("error"):
            return {"usage": events[-1].get("usage")} | event
        if "error" in (event.get("type"), event.get("object")):
            return {"error": event}
    return None


def _response(events: list[Json]) -> Json | None:
    """The Responses API ends with the whole response, though some servers omit its items there."""
    last = next((event for event in events if event.get("type") in _LAST_EVENTS), None)
    if last is None:
        return None
    items = [event["item"] for event in events if event.get("type") == "response.output_item.done"]
    response: Json = last["response"]
    return response | {"output": response.get("output") or items}


def _completion(chunks: list[Json], is_done: bool) -> Json | None:
    completion: Json = {}
    choice: Json = {}
    deltas: list[Json] = []
    for chunk in chunks:
        completion |= {key: value for key, value in chunk.items() if value}
        for part in chunk.get("choices") or ():
            if not part.get("index"):
                choice |= {key: value for key, value in part.items() if value}
                deltas.append(part.get("delta") or {})
    if not (choice.get("finish_reason") or is_done):
        return None
    choice.pop("delta", None)
    choices = [{"index": 0, "message": _message(deltas)} | choice] if deltas else []
    return completion | {"object": "chat.completion", "choices": choices}


def _message(deltas: list[Json]) -> Json:
    message = {key: value for delta in deltas for key, value in delta.items() if value}
    message |= {"role": "assistant", "content": None}
    for name in _TEXTS:
        if text := "".join(_text(delta.get(name)) for delta in deltas):
            message[name] = text
    for name, join in (("tool_calls", _tool_calls), ("reasoning_details", _reasoning_details)):
        if name in message:
            message[name] = join([piece for delta in deltas for piece in delta.get(name) or ()])
    return message


def _text(piece: str | list[Json] | None) -> str:
    return "".join(p.get("text") or "" for p in piece) if isinstance(piece, list) else piece or ""


def _tool_calls(pieces: list[Json]) -> list[Json]:
    calls: list[Json] = []
    latest: dict[int | None, Json] = {}
    for piece in pieces:
        index, more = piece.get("index"), piece.get("function") or {}
        call = latest.get(index)
        # Some servers give every call the index 0, and only the id tells them apart.
        if call is None or (more.get("name") and piece.get("id") not in (None, "", call.get("id"))):
            call = latest[index] = {"function": {"name": "", "arguments": ""}}
            calls.append(call)
        for key, value in piece.items():
            if value and key != "index":
                call.setdefault(key, value)
        function, arguments = call["function"], more.get("arguments") or ""
        if more.get("name") != function["name"]:  # it may come in pieces, or again and again
            function["name"] += more.get("name") or ""
        is_text = isinstance(arguments, str)
        function["arguments"] = function["arguments"] + arguments if is_text else arguments
    return calls


def _reasoning_details(pieces: list[Json]) -> list[Json]:
    """OpenRouter sends a block's text in pieces, and its signature in the last one."""
    blocks: list[Json] = []
    for piece in pieces:
        last = blocks[-1] if blocks else {}
        if (
            "data" in piece
            or not last
            or any(last.get(k) != piece.get(k) for k in ("type", "index"))
        ):
            blocks.append(dict(piece))
            continue
        for key, value in piece.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value
    return blocks
