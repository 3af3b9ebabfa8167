"""Whether an overflow comes of a long conversation, or of a window that was too small to start."""

import re

from seatau_harness.conversation.chat import Request
from seatau_harness.conversation.conversation import Conversation
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.spending.meter import BYTES_A_TOKEN

LARGEST_SHARE = 0.25  # of the window, that max_tokens may keep from a conversation
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_SIZE = re.compile(r"(?<![\w.-])(?<!HTTP )\d{3,}(?!\w)")
_WINDOW = re.compile(
    r"(?:context[ _](?:length|window|size)|max\w*[ _](?:model|allowed)[ _]len\w*)"
    r"(?: is| of|=|:| only|[ (])+(\d+)|(?:>|<=) (\d+)",
    re.IGNORECASE,
)


def set_up_error(
    route: Route, request: Request, conversation: Conversation, refusal: str
) -> str | None:
    """What has to change, if the agent's overflow says nothing about the agent."""
    reserved = next((n for name in _LIMITS if isinstance(n := route.args.get(name), int)), 0)
    is_first = all(one.role != "assistant" for one in conversation.messages[conversation.opening :])
    if not (is_first or is_for_want_of_room(reserved, refusal)):
        return None
    what = "first request" if is_first else "request"
    more = f", and max_tokens asks for {reserved:,} more" if reserved else ""
    return (
        f"The agent's {what} in {conversation.cell.id} does not fit the context window of "
        f"{route.model} at {route.host}. It has {request.size:,} bytes, or roughly "
        f"{round(request.size / BYTES_A_TOKEN):,} tokens{more}. {refusal.rstrip('. ')}. "
        "That is not scored. Serve the model with a longer context (--max-model-len in vLLM, -c in "
        "llama.cpp)"
        f"{', or lower max_tokens under a new --name' if reserved else ''}."
    )


def is_the_users_doing(request: Request, conversation: Conversation) -> bool:
    """The user's last message alone is most of the request."""
    last = conversation.messages[-1] if conversation.messages else None
    text = (last.content or "") if last and last.role == "user" else ""
    return len(text.encode(errors="replace")) > request.size / 2


def is_for_want_of_room(reserved: int, refusal: str) -> bool:
    """The prompt would fit, but for a large part of the window that is kept for the reply."""
    refusal = re.sub(r"(?<=\d),(?=\d{3})", "", refusal)
    sizes = set(map(int, _SIZE.findall(refusal)))
    if reserved not in sizes or not (found := _WINDOW.search(refusal)):
        return False
    window = int(found[1] or found[2])
    if reserved <= window * LARGEST_SHARE:
        return False
    return any(size < window for size in sizes - {reserved, window})
