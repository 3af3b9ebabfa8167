"""All that must be decided in one place, however many workers there are: who may call, and when.

A worker reaches it through a `Link`. In a single process the link is the control itself.
"""

import itertools
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import anyio

from seatau_harness.domains.jsontext import Json
from seatau_harness.localization.asking import NoAnswer
from seatau_harness.providers.budget import Budget, Meter
from seatau_harness.providers.failures import Kind
from seatau_harness.providers.gate import Gate, Stopped
from seatau_harness.providers.routes import Route
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.records import Fault, Spent, Usage
from seatau_harness.store.rows import Row
from seatau_harness.store.writer import Writer


class Unanswered(NoAnswer):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault)
        self.fault = fault

    def __str__(self) -> str:
        return self.fault.message


class Outcome(NamedTuple):
    """How an attempt ended. With neither usage nor a kind of failure, it was abandoned."""

    seconds: float = 0.0
    usage: Usage | None = None
    kind: Kind | None = None
    message: str = ""
    wait: float | None = None


class Link(Protocol):
    async def admit(self, route: str, size: int, priority: int) -> int:
        """Wait until a request of this many bytes may leave. Returns a ticket to settle."""

    def settle(self, ticket: int, outcome: Outcome) -> None: ...

    def adapted(self, route: str, sent_args: Json) -> None:
        """A route is now sent other arguments than were asked for."""

    def write(self, rows: Sequence[Row]) -> None: ...


class _Ticket(NamedTuple):
    meter: Meter
    gate: Gate
    size: int
    tokens: int
    reserved: float


class Control:
    def __init__(
        self,
        settings: CallSettings,
        writer: Writer | None,
        spent: Sequence[Spent],
        notify: Callable[[str], None],
    ) -> None:
        self.notify = notify
        self.gates: dict[tuple[bytes, str | None], Gate] = {}
        self.sent_args: dict[str, Json] = {}
        self.errors: deque[str] = deque(maxlen=8)
        self.stopped: str | None = None
        self.is_unpriced = False
        self.spent = Spent.sum(spent)
        self.budget = None if settings.budget is None else Budget(settings.budget, self.spent.cost)
        self._settings, self._writer = settings, writer
        self._routes: dict[str, tuple[Meter, Gate]] = {}
        self._tickets: dict[int, _Ticket] = {}
        self._numbers = itertools.count()

    def add(self, route: Route) -> None:
        """Routes with one endpoint and key share a gate, and so its limits."""
        place = (route.endpoint, route.api_key)
        if place not in self.gates:
            self.gates[place] = Gate(route.host, route.limits, self._settings.max_concurrency)
        self._routes[route.name] = (Meter(route), self.gates[place])
        self.sent_args[route.name] = route.args

    @property
    def in_flight(self) -> int:
        return len(self._tickets)

    def is_stopped(self, route: str) -> bool:
        return bool(self.stopped or self._routes[route][1].stopped)

    @property
    def reasons(self) -> list[str]:
        """Why the work, or some endpoint's part of it, was stopped."""
        reasons = [self.stopped, *(gate.stopped for gate in self.gates.values())]
        return list(dict.fromkeys(filter(None, reasons)))

    def stop(self, reason: str) -> None:
        self.stopped = self.stopped or reason
        for gate in self.gates.values():
            gate.stop(self.stopped)

    async def admit(self, route: str, size: int, priority: int) -> int:
        meter, gate = self._routes[route]
        tokens = meter.tokens(size)
        if gate.limits.tpm and tokens > gate.limits.tpm:
            message = (
                f"A request of about {tokens:,} tokens to {meter.route.model} can never fit in "
                f"{gate.limits.tpm:,} tokens a minute. Raise --tpm."
            )
            raise Unanswered(Fault("provider", meter.route.role, message))
        while self._writer and self._writer.is_behind and not self.stopped:
            await anyio.sleep(0.05)
        await gate.enter(tokens, priority)
        try:
            reserved = await self.budget.reserve(meter, size) if self.budget else 0.0
        except BaseException:
            gate.leave()
            raise
        if reserved is None:
            gate.leave()
            self.stop(self._over_budget())
            raise Stopped(self.stopped)
        number = next(self._numbers)
        self._tickets[number] = _Ticket(meter, gate, size, tokens, reserved)
        if gate.stopped:  # while this call was being woken
            self.settle(number, Outcome())
            raise Stopped(gate.stopped)
        return number

    def settle(self, ticket: int, outcome: Outcome) -> None:
        meter, gate, size, tokens, reserved = self._tickets.pop(ticket)
        usage, cost, used = outcome.usage, 0.0, tokens
        if usage:
            prompt, completion = usage.prompt_tokens or 0, usage.completion_tokens or 0
            cost, used = usage.cost or 0.0, prompt + completion or tokens
            calls, unpriced, prompts, completions, dollars = self.spent
            unpriced += usage.cost is None
            self.spent = Spent(
                calls + 1, unpriced, prompts + prompt, completions + completion, dollars + cost
            )
            meter.observe(size, usage)
            gate.answered(outcome.seconds)
        gate.leave(used - tokens)
        if outcome.kind:
            self._failed(meter.route, gate, outcome)
        if self.budget:
            if not outcome.kind and (usage is None or usage.cost is None):
                cost = reserved  # it may well have been charged
                if usage and meter.most_cost(size) is None:
                    self._refuse_unpriced(meter.route)
            self.budget.settle(meter, reserved, cost)

    def adapted(self, route: str, sent_args: Json) -> None:
        if dropped := [name for name in self.sent_args[route] if name not in sent_args]:
            model = self._routes[route][0].route.model
            self.sent_args[route] = sent_args
            changes = (
                "max_tokens is sent as max_completion_tokens"
                if name == "max_tokens"
                else f"{name} is left out"
                for name in dropped
            )
            self.notify(
                f"The {route.split()[0]} model {model} refuses an argument: {', '.join(changes)}."
            )

    def write(self, rows: Sequence[Row]) -> None:
        if self._writer:
            self._writer.write(rows)

    def _failed(self, route: Route, gate: Gate, outcome: Outcome) -> None:
        message = f"{route.model} at {gate.name}: {outcome.message}"
        if message not in self.errors:
            self.errors.append(message)
        if outcome.kind == "retry":
            gate.traffic.retries += 1
        elif outcome.kind == "stop":
            gate.stop(message)
        elif outcome.kind == "wait":
            gate.refused(outcome.wait)
            if time.monotonic() - (gate.refusing_since or 0) > self._settings.max_wait:
                gate.stop(f"{message} It has said only that for longer than --max-wait.")

    def _over_budget(self) -> str:
        assert self.budget
        return (
            f"The budget of ${self.budget.dollars:,.6g} is reached: ${self.budget.spent:,.4f} is "
            "spent, and the next call might pass it. Raise --budget to go on."
        )

    def _refuse_unpriced(self, route: Route) -> None:
        self.is_unpriced = True
        self.stop(
            f"--budget cannot be kept: {route.model} has no known price, and its server reports no "
            f"""cost. Give one: --prices '{{"{route.model}": {{"input": 0.5, "output": 2}}}}' """
            "(dollars a million tokens)."
        )
