"""Recognises a gateway's notice that comes as the text of a reply, which no model has written."""

from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import LONGEST_MESSAGE, Failure
from seatau_harness.providers.responses.wordings import GATEWAY_NOTICE


class UncountedReplies:
    """Watches one route. Some servers never count tokens, so text alone is no evidence there."""

    def __init__(self) -> None:
        self._counts_tokens = False

    def check(self, answer: Answer) -> None:
        """Raise a `Failure` for text that cost no token, unless this server's replies all do."""
        reply, usage = answer.reply, answer.usage
        if usage.completion_tokens:
            self._counts_tokens = True
        elif reply.content and not (reply.tool_calls or reply.carried or answer.fault):
            counts_nothing = usage.completion_tokens == 0 and not usage.prompt_tokens
            reads_as_notice = bool(GATEWAY_NOTICE.search(reply.content[:LONGEST_MESSAGE]))
            if self._counts_tokens + counts_nothing + reads_as_notice >= 2:  # one is no evidence
                text = " ".join(reply.content.split())[:LONGEST_MESSAGE]
                message = f"The response counts no generated token, so it is no reply: {text}"
                raise Failure("retry", message, usage=usage)
