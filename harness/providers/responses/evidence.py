"""Whether a stored fault shows that it was the model's own.

Store format 1 kept faults unchecked. One that lacks evidence is never served again, and the zero
that rests on it is reopened.
"""

from seatau_harness.conversation.chat import RawCall, Reply
from seatau_harness.metrics.score import Fault
from seatau_harness.providers.responses import wordings
from seatau_harness.providers.responses.completions import has_blank_arguments, was_generated
from seatau_harness.store.records import Usage
from seatau_harness.store.rows import unpack_reply
from seatau_harness.store.schema import Call

_NAMED_BY_REPLY = "The reply ended with the reason"


def read_stored(call: Call) -> tuple[Reply, Fault | None]:
    """The reply, and the fault that its response named, if any."""
    content, calls, carried, finish_reason, fault = unpack_reply(call.body)
    reply = Reply(content, tuple(RawCall(*call) for call in calls), carried, finish_reason)
    return reply, Fault(*fault) if fault else None


def lacks_evidence(call: Call) -> bool:
    if not call.fault or call.confirmed or not call.body:
        return False
    reply, fault = read_stored(call)
    if fault and fault.message.startswith(_NAMED_BY_REPLY):
        return "content_filter other" in fault.message
    match call.fault:
        case "empty":
            usage = Usage(None, None, call.completion_tokens, call.reasoning_tokens)
            return not was_generated(reply, usage)
        case "malformed":
            return any(map(has_blank_arguments, reply.tool_calls))
        case "content_filter":
            return not (fault and wordings.FILTERED.search(fault.message))
    return call.fault == "context_overflow"  # it was never asked again
