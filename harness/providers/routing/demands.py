"""Recognises what a refusal demands, from its status and body.

The wordings are loose on purpose. A match costs one more request, and only if the adaptation would
change this request; it is recorded only once a reply has come with it.
"""

import re


def _any_of(*patterns: str) -> str:
    """Not compiled here: that takes milliseconds, and most sweeps meet no refusal."""
    return "(?i)" + "|".join(patterns)


_RESPONSES = _any_of(
    r"v1/responses|\s/responses\b|responses['\"`]? (api|endpoint)|unsupported_api_for_model",
    r"not (supported|accessible) (in|on|via) the (/?v1)?/?chat/completions",
    r"chatCompletion operation does not work",
)
_ORDER = _any_of(
    r"\balternat(e|ing)\b|jinja|chat[ _]template|no user (query|message)",
    r"(first|initial|opening) (\S+ ){0,3}(message|turn|role|content)\b.{0,80}\b(user|human)",
    r"(start|begin|open)(s|ning|ing)? with (\S+ ){0,3}\W?(user|human|assistant)",
    r"user (\S+ ){0,4}first\b|at least one (\S+ )?message",
    r"(role|message)\W+assistant\W+(\S+ ){0,3}(after|follow|first)|expected (\S+ ){0,2}\W?user",
    r"(successive|consecutive) (\S+ ){0,3}(messages|turns|roles)",
)
_SYSTEM = _any_of(
    r"system\W+(role|message|prompt|instruction)s? (is |are )?(not (supported|allowed)|unsupp)",
    r"(not|n't) support\W+(the )?system\b|developer instruction is not enabled",
    r"only user and assistant roles",
)
_REFS = _any_of(
    r"\$ref|\$defs|\bschema\.ref\b|PointerToNowhere",
    r"schema\b.{0,80}\breference|\breference.{0,80}\bschema|resolv\w+ (the )?ref",
)
_STREAM = _any_of(
    r"(only|must|requires?d?|enable|set|use)\W+(\w+\W+){0,4}stream(ing|ed)?\b",
    r"\bstream(ing)?\W+(\w+\W+){0,4}(true|required|only|mandatory)\b",
    r"non[-_ ]?stream|\bstream_required|流式",
)


def responses_api(status: int, body: str) -> bool:
    return bool(re.search(_RESPONSES, body))


def no_encrypted_reasoning(status: int, body: str) -> bool:
    return "encrypted content is not supported" in body.lower()


def no_service_tier(status: int, body: str) -> bool:
    return status == 400 and "service_tier" in body


def no_system(status: int, body: str) -> bool:
    return bool(re.search(_SYSTEM, body)) and "invalid_prompt" not in body


def order_of_roles(status: int, body: str) -> bool:
    return bool(re.search(_ORDER, body))


def no_refs(status: int, body: str) -> bool:
    return bool(re.search(_REFS, body))


def no_stream_options(status: int, body: str) -> bool:
    return "stream_options" in body


def streaming(status: int, body: str) -> bool:
    return status < 500 and "stream_options" not in body and bool(re.search(_STREAM, body))
