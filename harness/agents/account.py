"""The tokens and dollars that an outside agent reports, entered as a model's calls are."""

from seatau_harness.conversation.chat import Reply
from seatau_harness.providers.admission.coordinator import CoordinatorClient
from seatau_harness.providers.journal import Journal
from seatau_harness.providers.prices.catalog import cost_of
from seatau_harness.providers.responses.completions import Answer
from seatau_harness.providers.routing.routes import Route
from seatau_harness.store.values import Usage


class Account:
    def __init__(self, route: Route, journal: Journal, coordinator: CoordinatorClient) -> None:
        self.route = route
        self.seconds = 0.0  # that the agent has taken since its last report
        self.is_empty = True
        self._journal, self._coordinator = journal, coordinator

    def record(self, usage: Usage) -> None:
        """Store a report and charge it at once, however its episode may end."""
        route, prompt, completion = self.route, usage.prompt_tokens, usage.completion_tokens
        if usage.cost is None and route.price and prompt is not None and completion is not None:
            cached = min(usage.cached_tokens or 0, prompt)
            usage = usage._replace(cost=cost_of(route.price, prompt, completion, cached))
        answer = Answer(Reply(), usage, route.host, seconds=self.seconds)
        self._journal.keep_aside(route, answer)
        self._coordinator.charge(route.name, usage)
        self.seconds, self.is_empty = 0.0, False
