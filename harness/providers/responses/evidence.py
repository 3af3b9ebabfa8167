"""Reading a stored reply, and whether its fault may be served again."""

from seatau_harness.conversation.chat import RawCall, Reply
from seatau_harness.metrics.score import Fault
from seatau_harness.store.rows import unpack_reply
from seatau_harness.store.schema import Call


def read_stored(call: Call) -> tuple[Reply, Fault | None]:
    """The reply, and the fault that its response named, if any."""
    content, calls, carried, finish_reason, fault = unpack_reply(call.body)
    reply = Reply(content, tuple(RawCall(*call) for call in calls), carried, finish_reason)
    return reply, Fault(*fault) if fault else None


def lacks_evidence(call: Call) -> bool:
    """Whether the upgrade from store format 1 found no evidence for the call's fault."""
    return call.confirmed is False
