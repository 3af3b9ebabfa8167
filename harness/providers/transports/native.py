"""What a provider's own response says, and LiteLLM's translation of it loses."""

from contextlib import suppress

from seatau_harness.common.jsontext import Json
from seatau_harness.providers.responses.completions import FILTERED, MALFORMED

_REASONS = ("stop_reason", "stopReason", "finish_reason", "done_reason")


def with_refusals_as_text(response: Json) -> Json:
    """Return the response with each refusal of the Responses API as text, which LiteLLM reads."""
    with suppress(LookupError, TypeError, AttributeError):
        for part in (part for item in response["output"] for part in item.get("content") or ()):
            if part["type"] == "refusal":
                part |= {"type": "output_text", "text": part.pop("refusal"), "annotations": []}
    return response


def restored(translation: Json, response: Json) -> Json:
    """Return one chat completion with all that either the response or its translation says."""
    with suppress(LookupError, TypeError, AttributeError):
        if "choices" in response:  # it says more than the copy, but for calls found in its text
            for ours, theirs in zip(response["choices"], translation["choices"], strict=False):
                if (calls := theirs["message"]["tool_calls"]) and not _has_call(ours["message"]):
                    ours["message"] |= {
                        "content": theirs["message"]["content"],
                        "tool_calls": calls,
                    }
        elif reason := _reason(response):
            choice = translation["choices"][-1]
            aside = choice.get("provider_specific_fields") or {}
            choice["provider_specific_fields"] = aside | {"native_finish_reason": reason}
    if "choices" in response:
        return response
    tier = response.get("service_tier")
    return translation | {"service_tier": tier} if tier else translation


def without_a_reply(response: Json) -> Json:
    """Return as a chat completion a paid response on which LiteLLM raises, as it holds no reply.

    Any other is returned as it is.
    """
    with suppress(LookupError, TypeError, AttributeError):
        return (_gemini if "candidates" in response else _responses_api)(response) or response
    return response


def _has_call(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _reason(response: Json) -> str | None:
    reasons = [
        *map(response.get, _REASONS),
        (response.get("incomplete_details") or {}).get("reason"),
    ]
    return next((reason for reason in reasons if isinstance(reason, str)), None)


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
