"""A streamed response, put together as the server would have sent it whole."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

from seatau_harness.common.jsontext import Json, decode, encode
from seatau_harness.providers.responses.failures import Failure

_STARTS = (b"data:", b"event:", b":", b"id:", b"retry:")
_DONE = b"[DONE]"
_TEXTS = ("reasoning", "reasoning_content", "refusal")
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
    choices: dict[int, Json] = {}
    deltas: dict[int, list[Json]] = {}
    is_finished = False
    for chunk in chunks:
        completion |= {key: value for key, value in chunk.items() if value}
        for part in chunk.get("choices") or ():
            index, delta = part.get("index") or 0, part.get("delta") or {}
            fields = {key: value for key, value in part.items() if value and key != "delta"}
            choices.setdefault(index, {"index": index}).update(fields)
            deltas.setdefault(index, []).append(delta)
            if part.get("finish_reason") or delta.get("content") or delta.get("tool_calls"):
                is_finished = "finish_reason" in choices[index]
    if not (is_finished or is_done):
        return None
    joined = [{"message": _message(deltas[index])} | choices[index] for index in sorted(choices)]
    return completion | {"object": "chat.completion", "choices": joined}


def _message(deltas: list[Json]) -> Json:
    message = {key: value for delta in deltas for key, value in delta.items() if value}

    def pieces(name: str) -> list[Any]:
        return [delta[name] for delta in deltas if delta.get(name)]

    message |= {"role": "assistant", "content": _content(pieces("content"))}
    message |= {name: "".join(pieces(name)) for name in _TEXTS if name in message}
    for name, join in (("tool_calls", _tool_calls), ("reasoning_details", _reasoning_details)):
        if name in message:
            message[name] = join([piece for some in pieces(name) for piece in some])
    if "function_call" in message:
        [call] = _tool_calls([{"function": piece} for piece in pieces("function_call")])
        message["function_call"] = call["function"]
    return message


def _content(pieces: list[Any]) -> str | list[Json] | None:
    """Mistral sends its thinking as lists of parts, and then its answer as plain text."""
    parts: list[Json] = []
    for is_text, group in groupby(pieces, lambda piece: isinstance(piece, str)):
        run = list(group)
        parts += [{"type": "text", "text": "".join(run)}] if is_text else chain(*run)
    if any(part.keys() - {"type", "text"} or part.get("type") != "text" for part in parts):
        return parts
    return "".join(part.get("text") or "" for part in parts) or None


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
