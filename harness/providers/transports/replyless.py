"""Responses on which LiteLLM raises, although they are well formed and paid for: they hold no reply."""

from contextlib import suppress

from seatau_harness.common.jsontext import Json
from seatau_harness.providers.responses.completions import FILTERED, MALFORMED


def without_a_reply(response: Json) -> Json:
    """As a chat completion, with its finish reason and usage. Any other is returned as it is."""
    with suppress(LookupError, TypeError, AttributeError):
        return (_gemini if "candidates" in response else _responses_api)(response) or response
    return response


def _gemini(response: Json) -> Json | None:
    reason, usage = response["candidates"][0]["finishReason"], response.get("usageMetadata", {})
    if not any(word in reason.lower() for word in (*MALFORMED, *FILTERED)):
        return None
    thoughts = usage.get("thoughtsTokenCount", 0)
    prompt, cached = usage.get("promptTokenCount"), usage.get("cachedContentTokenCount")
    return _completion(
        reason, prompt, cached, usage.get("candidatesTokenCount", 0) + thoughts, thoughts
    )


def _responses_api(response: Json) -> Json | None:
    if response["status"] != "completed" or any(
        i["type"] != "reasoning" for i in response["output"]
    ):
        return None
    usage = response["usage"]
    cached = (usage.get("input_tokens_details") or {}).get("cached_tokens")
    thoughts = (usage.get("output_tokens_details") or {}).get("reasoning_tokens")
    return _completion("stop", usage["input_tokens"], cached, usage["output_tokens"], thoughts)


def _completion(
    reason: str, prompt: int | None, cached: int | None, written: int, thoughts: int | None
) -> Json:
    return {
        "choices": [{"message": {"role": "assistant", "content": None}, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": prompt,
            "completion_tokens": written,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": thoughts},
        },
    }
