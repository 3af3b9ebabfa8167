"""Recognises text that comes in place of a reply, such as a gateway's notice that it is busy.

Text that is surely no reply fails the attempt. Text that only may be none is *doubtful*: it is held
as a fault is, and is used unchanged once a health check has shown that the server works.
"""

import re

from seatau_harness.conversation.chat import Request
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import LONGEST_MESSAGE, Failure
from seatau_harness.providers.responses.wordings import (
    GATEWAY_NOTICE,
    GATEWAY_TERMS,
    NOTICE_CUES,
    OUT_OF_ORDER,
)

LONGEST_NOTICE = 200  # characters
_ONE_CHARACTER = re.compile(r"(\S)\1{15,}")  # as a GPU writes once its numbers have overflowed

_ASCII_CUES = tuple(filter(str.isascii, NOTICE_CUES))


class GatewayNotices:
    """Watches one route. Some servers never count tokens, so that alone is no evidence there."""

    def __init__(self) -> None:
        self._counts_tokens = False

    def check(self, request: Request, answer: Answer) -> None:
        """Raise a `Failure` for text that no model has written, and mark text that is doubtful."""
        reply, usage = answer.reply, answer.usage
        self._counts_tokens |= bool(usage.completion_tokens)
        if not (text := reply.content) or reply.tool_calls or reply.carried or answer.fault:
            return
        if not usage.completion_tokens:
            counts_nothing = usage.completion_tokens == 0 and not usage.prompt_tokens
            reads_as_notice = bool(GATEWAY_NOTICE.search(text[:LONGEST_MESSAGE]))
            if self._counts_tokens + counts_nothing + reads_as_notice >= 2:  # one is no evidence
                raise _no_reply("The response counts no generated token, so it is", answer)
        if request.role not in ("agent", "user"):  # other roles may be asked about any text
            return
        has_cue = _may_be_a_notice(text)
        term = has_cue and gateway_term(text)
        if term and term.lower().encode() not in request.chat.to_json().lower():
            raise _no_reply("The response reads as a gateway's notice, so it is", answer)
        is_uncounted = self._counts_tokens and not usage.completion_tokens
        answer.is_doubtful = bool(
            is_uncounted
            or (has_cue and reads_as_out_of_order(text))
            or _ONE_CHARACTER.fullmatch(text)
        )


def gateway_term(text: str) -> str | None:
    """Return the words in a short text that belong to a gateway, and not to customer service."""
    found = GATEWAY_TERMS.search(text) if _may_be_a_notice(text) else None
    return found[0] if found else None


def reads_as_out_of_order(text: str) -> bool:
    """Return whether a short text says that the service is busy or broken."""
    return _may_be_a_notice(text) and bool(OUT_OF_ORDER.search(text))


def _may_be_a_notice(text: str) -> bool:
    return len(text) <= LONGEST_NOTICE and any(
        map(text.lower().__contains__, _ASCII_CUES if text.isascii() else NOTICE_CUES)
    )


def _no_reply(reason: str, answer: Answer) -> Failure:
    text = " ".join((answer.reply.content or "").split())[:LONGEST_MESSAGE]
    return Failure("retry", f"{reason} no reply: {text}", usage=answer.usage)
