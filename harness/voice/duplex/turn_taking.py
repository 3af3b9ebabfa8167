"""When the simulated user speaks, stops and listens: tau2-bench's rules, counted in ticks."""

from dataclasses import dataclass
from typing import NamedTuple

from seatau_harness.metrics.speech.ticks import GENERATE, KEEP_TALKING, STOP_TALKING, WAIT, Tick

CONSIDER = "consider"  # ask the user's model whether to interrupt or to murmur


class Thresholds(NamedTuple):
    """The timing of a call. All but the first are in ticks."""

    tick_seconds: float = 0.2
    longest_call: int = 6000
    wait_for_other: int = 5
    wait_for_self: int = 25
    yield_when_interrupted: int = 5
    yield_when_interrupting: int = 25
    check_interval: int = 10
    long_silence: int = 20


@dataclass
class Floor:
    """What the user knows as a tick begins."""

    tick: int = 0
    agent_run: int = 0  # ticks for which the agent has been speaking
    agent_quiet: int = 0  # ticks since each side last spoke
    user_quiet: int = 0
    has_speech: bool = False  # queued
    is_backchannel: bool = False
    insists: bool = False  # it began the overlap, or is reporting what a tool gave
    has_result: bool = False  # of its own tool, not yet acted on

    def advance(self, tick: Tick) -> None:
        self.tick += 1
        self.agent_run = self.agent_run + 1 if tick.agent.speaks else 0
        self.agent_quiet = 0 if tick.agent.speaks else self.agent_quiet + 1
        self.user_quiet = 0 if tick.user.speaks else self.user_quiet + 1


def choose(floor: Floor, limits: Thresholds, *, is_patient: bool) -> str:
    """Return the user's action by the first rule that applies. A patient user never cuts in."""
    if floor.has_speech:
        patience = (
            limits.yield_when_interrupting if floor.insists else limits.yield_when_interrupted
        )
        yields = floor.agent_run >= max(patience, 1) and not floor.is_backchannel
        return STOP_TALKING if yields else KEEP_TALKING
    if floor.has_result:
        return GENERATE
    if floor.agent_run:
        is_due = (floor.tick + 1) % limits.check_interval == 0
        return CONSIDER if is_due and not is_patient else WAIT
    if floor.agent_quiet > limits.wait_for_other and floor.user_quiet > limits.wait_for_self:
        return GENERATE
    return WAIT
