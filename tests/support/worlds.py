"""Calling tools by hand, and writing the transcript that the calls make."""

import json

from seatau_harness.domains.domain import get_domain
from seatau_harness.domains.environment import Environment
from seatau_harness.domains.messages import STOP, Message, ToolCall


def world_of(pack, name, **options):
    domain = get_domain(name)
    return Environment(domain, pack.databases(domain), **options)


def use(environment, name, side="assistant", /, **arguments):
    """The reply: parsed if it is JSON, and starting with `Error: ` if the call failed."""
    result = environment.execute(ToolCall("id", name, arguments, side))
    assert result.error == result.content.startswith("Error: ")
    return json.loads(result.content) if result.content[0] in "[{" else result.content


def transcript(cell, task, calls=(), says="That is done."):
    """A whole conversation with these calls, given as (name, arguments) or as expected actions."""
    environment = cell.environment(task)
    messages = [Message("assistant", cell.greeting), Message("user", "I need some help, please.")]
    for number, given in enumerate(calls):
        if not isinstance(given, tuple):
            given = (given.name, given.arguments, given.requestor)
        call = ToolCall(f"call-{number}", *given)
        messages += [Message(call.requestor, tool_calls=(call,)), environment.execute(call)]
    return [*messages, Message("assistant", says), Message("user", STOP)]
