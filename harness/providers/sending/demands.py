"""Which adaptation a refusal asks for.

The wordings are loose on purpose. A match costs one more request, and only if the adaptation would
change this request; it is recorded only once a reply has come with it.
"""

import re
from collections.abc import Iterator

from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing import adaptations


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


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
_ENCRYPTED = _any_of(r"encrypted content is not supported")


def demands_in(failure: Failure) -> Iterator[str]:
    """The likeliest first. Templates fail with 500 and unknown paths with 404, as well as 400."""
    body = failure.body
    if failure.kind in ("refused", "retry", "stop_model", "argument"):
        if _RESPONSES.search(body):
            yield adaptations.RESPONSES
        if _ENCRYPTED.search(body):
            yield adaptations.left_out("include")
        if "service_tier" in body and failure.status == 400:
            yield adaptations.left_out("service_tier")
        if _SYSTEM.search(body) and "invalid_prompt" not in body:
            yield adaptations.NO_SYSTEM
        if _ORDER.search(body):
            yield from (adaptations.USER_FIRST, adaptations.ALTERNATING)
        if _REFS.search(body):
            yield adaptations.INLINE_REFS
        if "stream_options" in body:
            yield adaptations.left_out("stream_options")
        elif failure.status < 500 and _STREAM.search(body):
            yield adaptations.STREAM
    if failure.kind == "argument":
        yield adaptations.left_out(failure.argument)
