"""The limit that a budget puts on the length of a reply, so that a call has a worst case.

The limit is added on the way out, and is no part of an identity or a digest. Whatever it may have
caused, be that a cut reply or a refusal, is raised as a `LimitFailure`: the attempt is paid for,
but nobody reads it or is blamed for it, and the request is sent again.
"""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.metrics.diagnosis.warnings import CUT_OFF_REASONS
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.responses.failures import Failure
from seatau_harness.providers.routing.routes import Route

NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")
TAKEN_EVERYWHERE = 1024  # tokens: no server refuses this limit as too high
MISCOUNT = 2  # tokens by which a server's count of a cut reply may differ from the limit
_NAMED = re.compile(r"max[_ ]?(completion|output|new)?[_ ]?tokens", re.IGNORECASE)
_UNKNOWN = re.compile(
    r"unsupported param|not supported|unrecognized|unknown (field|param)|extra (inputs|fields)",
    re.IGNORECASE,
)
_TOO_LOW = re.compile(r"budget_tokens|minimum|at least|was reached", re.IGNORECASE)

Cause = Literal["too_low", "too_high", "unknown_name"]


@dataclass(eq=False)
class LimitFailure(Failure):
    cause: Cause = "too_low"


class ReplyLimit(NamedTuple):
    tokens: int
    name: str  # of the argument
    is_trial: bool = False  # it may change how the model thinks, so only the price is of use

    def applied_to(self, args: Json) -> Json:
        """Return the arguments with this limit, in place of any higher one that they have."""
        extra = args.get("extra_body", {})
        if inner := {name: self.tokens for name in NAMES if name in extra}:
            args = args | {"extra_body": extra | inner}
        outer = {name: self.tokens for name in NAMES if name in args}
        return args | (outer if outer or inner else {self.name: self.tokens})

    def check(self, answer: Answer) -> None:
        """Raise `LimitFailure` unless the reply is what it would have been without the limit."""
        if self.is_trial or self._may_have_cut(answer):
            message = f"The budget's limit of {self.tokens:,} tokens cut the reply."
            raise LimitFailure("adapted", message, is_billed=True, usage=answer.usage)

    def blamed_for(self, failure: Failure) -> LimitFailure | None:
        """Return what to raise in place of a failure that the limit may have caused."""
        if not (cause := self._cause_of(failure)):
            return None
        is_billed = failure.is_billed or "was reached" in failure.message
        return LimitFailure(
            "adapted", failure.message, is_billed=is_billed, usage=failure.usage, cause=cause
        )

    def _may_have_cut(self, answer: Answer) -> bool:
        used = answer.usage.completion_tokens
        says_so = str(answer.reply.finish_reason).lower() in CUT_OFF_REASONS
        if not used:
            return says_so or not answer.reply.finish_reason or bool(answer.fault)
        if says_so:  # far below our limit, it met the server's own
            return used > self.tokens / 2
        # Some servers call a cut reply finished, and some leave reasoning out of the limit.
        counts = used, used - (answer.usage.reasoning_tokens or 0)
        return any(abs(count - self.tokens) <= MISCOUNT for count in counts)

    def _cause_of(self, failure: Failure) -> Cause | None:
        if failure.kind == "context_overflow":  # servers count the limit as part of the context
            return "too_high"
        used = failure.usage and failure.usage.completion_tokens
        if failure.kind == "malformed":  # a server's parser fails on a tool call that was cut
            return None if used and used <= self.tokens / 2 else "too_low"
        if failure.kind not in ("refused", "argument"):
            return "too_low" if used and abs(used - self.tokens) <= MISCOUNT else None
        if not _NAMED.search(failure.message):
            is_vague = failure.kind == "refused" and self.tokens > 4 * TAKEN_EVERYWHERE
            return "too_high" if is_vague else None
        if _UNKNOWN.search(failure.message):
            return "unknown_name"
        is_low = self.tokens <= TAKEN_EVERYWHERE or _TOO_LOW.search(failure.message)
        return "too_low" if is_low else "too_high"


def reply_cap(route: Route) -> int | None:
    """Return the user's own limit on a route's replies."""
    args = route.args | route.args.get("extra_body", {})
    return next((args[name] for name in NAMES if isinstance(args.get(name), int)), None)


def limit_changes_thinking(route: Route) -> bool:
    """Say whether the model is given a share of the limit to think in, and so would think less."""
    args, name = route.args | route.args.get("extra_body", {}), route.bare_model.lower()
    families = ("claude", "gemini", "qwen") if route.provider == "openrouter" else ("claude",)
    thinks = any(args.get(key) for key in ("reasoning_effort", "reasoning", "thinking"))
    return thinks and any(family in name for family in families)
