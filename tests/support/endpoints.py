"""Behaviours of real endpoints for `Provider`: their demands, their streams and their counts."""

import json

from aiohttp import web

from seatau_harness.store.store import Store
from support.server import Call, default_reply, error

# From the chat templates of Gemma 3 and Mistral, and from Bedrock's Nova.
ALTERNATE = "Conversation roles must alternate user/assistant/user/assistant/..."
USER_FIRST = [
    (400, ALTERNATE),
    (400, f"After the optional system message, c{ALTERNATE[1:]}"),
    (400, "A conversation must start with a user message. Try again with one that does."),
    (500, f"While executing CallExpression at line 19:\n{'-' * 500}\nJinja Exception: {ALTERNATE}"),
]
USE_RESPONSES = (
    "Function tools with reasoning_effort are not supported for gpt-5.6-terra in "
    "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to "
    "'none'."
)
ONLY_STREAMS = "This model only support stream mode, please enable the stream parameter."


def stored_sweep(name="default"):
    with Store("s.db") as store:
        return store.sweep(name)


def user_first(status=400, message=ALTERNATE):
    def behaviour(call):
        roles = [m["role"] for m in call.messages if m["role"] != "system"]
        if call.role == "agent" and roles[:1] != ["user"]:
            return error(status, message)
        return None

    return behaviour


def counting(call, *, sees_tools=True):
    """The usage of a server that counts what its chat template writes."""
    seen = [call.messages, call.body.get("tools") if sees_tools else None]
    return {"prompt_tokens": len(json.dumps(seen)) // 4, "completion_tokens": 10}


def events(items, done=True):
    text = "".join(f"data: {json.dumps(item)}\n\n" for item in items)
    body = f": keep-alive\n\n{text}" + ("data: [DONE]\n\n" if done else "")
    return web.Response(text=body, content_type="text/event-stream")


def chunks(completion, size=5):
    """A chat completion as OpenAI streams it: its text and arguments in pieces, its usage last."""

    def pieces(text):
        return [text[start : start + size] for start in range(0, len(text or ""), size)]

    (choice,) = completion["choices"]
    message = choice["message"]
    deltas = [{"role": "assistant", "content": ""}]
    for name in ("reasoning_content", "content"):
        deltas += [{name: piece} for piece in pieces(message.get(name))]
    for index, call in enumerate(message.get("tool_calls", ())):
        start = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        more = (
            {"index": index, "function": {"arguments": piece}}
            for piece in pieces(call["function"]["arguments"])
        )
        deltas += [{"tool_calls": [part]} for part in (start, *more)]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]})
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    last = head | {"choices": [], "usage": completion["usage"]}
    return [*(head | {"choices": [one], "usage": None} for one in choices), last]


def only_streams(call):
    if not call.body.get("stream"):
        return error(400, ONLY_STREAMS, code="invalid_parameter_error")
    has_usage = call.body.get("stream_options", {}).get("include_usage")
    return events(chunks(default_reply(call))[: None if has_usage else -1])


def response(output, status="completed"):
    usage = {
        "input_tokens": 100,
        "input_tokens_details": {"cached_tokens": 20},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 25},
        "total_tokens": 130,
    }
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "error": None}
    return head | {"status": status, "output": output, "usage": usage}


def responses_api(call: Call):
    """An agent on OpenAI's Responses API, which refuses a call that comes without its reasoning."""
    body, items = call.body, call.body["input"]
    for name in ("seed", "temperature", "max_tokens", "messages", "reasoning_effort"):
        if name in body:
            return error(400, f"Unsupported parameter: '{name}'.", param=name)
    for index, item in enumerate(items):
        if item.get("type") == "function_call":
            before = items[index - 1]
            if before.get("encrypted_content") != "SEALED":
                return error(400, "Item of type 'function_call' lacks its 'reasoning' item.")
    reasoning = {"type": "reasoning", "id": f"rs_{call.number}", "summary": []}
    if "reasoning.encrypted_content" in body.get("include", ()):
        reasoning["encrypted_content"] = "SEALED"
    if any(item.get("type") == "function_call_output" for item in items):
        text = [{"type": "output_text", "text": "The sum of those is five.", "annotations": []}]
        said = {"type": "message", "role": "assistant", "content": text, "phase": "final_answer"}
    else:
        said = {"type": "function_call", "call_id": "call_0", "name": "calculate"}
        said["arguments"] = '{"expression": "2 + 3"}'
    whole = response([reasoning, said | {"id": f"item_{call.number}", "status": "completed"}])
    if body.get("stream"):
        return events([{"type": "response.completed", "response": whole}], done=False)
    return whole


def needs_responses(call):
    if call.request.path.endswith("/responses"):
        return responses_api(call)
    if call.body.get("tools"):
        return error(400, USE_RESPONSES, type="invalid_request_error", param="reasoning_effort")
    return None
