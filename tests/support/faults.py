"""Bad responses as providers send them, and outages in which a server sends nothing else."""

import time
from dataclasses import dataclass

from aiohttp import web

from support.server import completion, error

NO_TOKENS = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


def cold_start():
    """OpenRouter's: no content, no finish reason and no token."""
    body = completion("", usage=NO_TOKENS)
    body["choices"][0]["finish_reason"] = None
    return body


def shared_cache_is_full():
    """llama.cpp ends every open request so."""
    return error(500, "Context size has been exceeded.", code=500, type="server_error")


def overflow(window=8192, prompt=9000, reserved=0):
    """vLLM's."""
    message = (
        f"This model's maximum context length is {window} tokens. However, you requested "
        f"{prompt + reserved} tokens ({prompt} in the messages, {reserved} in the completion). "
        "Please reduce the length of the messages or completion."
    )
    return error(400, message, code=400, type="BadRequestError")


def upstream(status, raw, **metadata):
    """How OpenRouter passes on the error of one of its hosts."""
    metadata |= {"raw": raw, "provider_name": "Some Host"}
    return error(status, "Provider returned error", code=status, metadata=metadata)


# These show nothing of the model.
WITHOUT_EVIDENCE = {
    "null choices": lambda: completion() | {"choices": None},
    "no choices": lambda: completion(usage=NO_TOKENS) | {"choices": []},
    "cold start": cold_start,
    "no tokens": lambda: completion(None, usage=NO_TOKENS),
    "bad gateway": lambda: web.Response(text="<html>Bad gateway</html>", status=502),
    "unknown refusal": lambda: error(400, "The shard is being moved."),
}
# One of these alone would be the model's own fault.
LIKE_THE_MODELS_OWN = {
    "empty": lambda: completion(" "),
    "malformed": lambda: completion(None, [("calculate", '{"expr')]),
    "filtered reply": lambda: completion(None, finish_reason="content_filter"),
    "filtered prompt": lambda: error(400, "The response was filtered.", code="content_filter"),
    "overflow": overflow,
    "shared cache": shared_cache_is_full,
}
BAD = WITHOUT_EVIDENCE | LIKE_THE_MODELS_OWN


@dataclass
class Outage:
    """A behaviour. After `start` requests to a role, it answers that role badly for a while."""

    respond: object
    role: str = "agent"
    start: int = 8
    requests: int = 8  # it lasts for at least this many, and at least this long
    seconds: float = 0.0
    seen: int = 0
    began: float | None = None

    def __call__(self, call):
        if call.role != self.role:
            return None
        self.seen += 1
        if self.seen <= self.start:
            return None
        self.began = self.began or time.monotonic()
        is_over = time.monotonic() - self.began >= self.seconds
        return None if is_over and self.seen > self.start + self.requests else self.respond()
