"""Two ways to send one request, once. Limits, retries and the journal sit above both."""

from typing import Protocol

from seatau_harness.common.jsontext import Json
from seatau_harness.conversation.chat import Request
from seatau_harness.providers.log import AttemptLog
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.routing.routes import Route


class NeedsResponses(Exception):
    """LiteLLM was about to use the Responses API, for which the request was not prepared."""


class Transport(Protocol):
    async def send(self, route: Route, request: Request, args: Json, log: AttemptLog) -> Answer:
        """Make exactly one HTTP request. Raises `Failure`."""

    def as_sent(self, adaptations: list[str], args: Json) -> tuple[list[str], Json]:
        """Return the adaptations and arguments, with any changes that this transport makes."""
        return adaptations, args
