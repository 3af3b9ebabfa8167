"""How an agent takes turns in a call: tau2-bench's eight interaction metrics, version 1.0.

They need only who spoke in each tick. Calls are pooled by adding their `Interaction`s.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from seatau_harness.metrics.speech.ticks import BACKCHANNEL, TIC, Tick, Timeline, runs_of, ticks_in

YIELD_SECONDS = 2.0  # within which an agent should fall silent when it is interrupted
HOLD_SECONDS = 1.0  # for which it should talk on through a sound that is no interruption
REPLY_SECONDS = 2.0  # after such a sound, in which its speech counts as a reply to it
FEWEST_EVENTS = 10  # tau2-bench's leaderboard shows no figure that rests on fewer

# Each metric, and the count that it rests on.
METRICS = {
    "response_latency_mean": "response_total",
    "yield_latency_mean": "yield_total",
    "response_rate": "response_total",
    "yield_rate": "yield_total",
    "agent_interruption_rate": "response_total",
    "selectivity_backchannel": "backchannel_total",
    "selectivity_vocal_tic": "vocal_tic_total",
    "selectivity_non_directed": "non_directed_total",
}
COUNTS = ("n_simulations", *dict.fromkeys(METRICS.values()), "agent_interrupts_count")


class Interaction(NamedTuple):
    """The events of some calls."""

    n_simulations: int = 0
    response_total: int = 0
    responses: int = 0
    response_seconds: float = 0.0
    yield_total: int = 0
    yields: int = 0
    yield_seconds: float = 0.0
    agent_interrupts_count: int = 0
    backchannel_total: int = 0
    backchannel_errors: int = 0
    vocal_tic_total: int = 0
    vocal_tic_errors: int = 0
    non_directed_total: int = 0
    non_directed_errors: int = 0
    ticks: int = 0
    late_ticks: int = 0

    @classmethod
    def sum(cls, parts: Iterable["Interaction"]) -> Self:
        return cls._make(map(sum, zip(cls(), *parts, strict=True)))

    @property
    def metrics(self) -> dict[str, float | None]:
        """Each of `METRICS`. One that has no events is None."""
        parts = [
            (self.response_seconds, self.responses),
            (self.yield_seconds, self.yields),
            (self.responses, self.response_total),
            (self.yields, self.yield_total),
            (self.agent_interrupts_count, self.response_total),
            (self.backchannel_total - self.backchannel_errors, self.backchannel_total),
            (self.vocal_tic_total - self.vocal_tic_errors, self.vocal_tic_total),
            (self.non_directed_total - self.non_directed_errors, self.non_directed_total),
        ]
        values = (part / whole if whole else None for part, whole in parts)
        return dict(zip(METRICS, values, strict=True))


def interaction_of(timeline: Timeline) -> Interaction:
    """Count the events of one call."""
    ticks, tick_seconds = timeline
    if len(ticks) > 1 and ticks[-1].user.speaks and not ticks[-2].user.speaks:
        ticks = ticks[:-1]  # the user's stop token, which is not spoken
    agent = _AgentSpeech([tick.agent.speaks for tick in ticks], tick_seconds)
    events: Any = Counter(n_simulations=1, ticks=len(timeline.ticks))
    events["late_ticks"] = sum(tick.is_late for tick in timeline.ticks)
    events["agent_interrupts_count"] = sum(ticks[start].user.speaks for start in agent.starts)

    def count(kind: str, is_error: bool) -> None:
        events.update({f"{kind}_total": 1, f"{kind}_errors": int(is_error)})

    turns = []
    for start, end in runs_of([tick.user.speaks for tick in ticks]):
        kind = _kind_of(ticks[start:end])
        if kind != BACKCHANNEL and not agent.speaks_at(end):
            turns.append((start, end))
        if not agent.speaks_at(start):
            if kind and kind != BACKCHANNEL:
                count(kind, agent.replies_to(start, end))
        elif kind:
            count(kind, agent.pause_within(start, HOLD_SECONDS) is not None)
        else:
            events["yield_total"] += 1
            if (pause := agent.pause_within(start, YIELD_SECONDS)) is not None:
                events.update(yields=1, yield_seconds=(pause - start) * tick_seconds)
    for start, end in runs_of([None if tick.user.speaks else tick.insert for tick in ticks]):
        kind = _kind_of(ticks[start:end], may_murmur=False)
        if not agent.speaks_at(start):
            count(kind, agent.replies_to(start, end))
        elif agent.ends_soon_after(start):  # version 1.0 leaves out those that it talks through
            count(kind, True)
    for (_, end), following in zip(turns, [*turns[1:], None], strict=False):
        reply = agent.next_start(end)
        if reply is not None and (not following or reply <= following[0]):
            events.update(responses=1, response_seconds=(reply - end) * tick_seconds)
        elif not following:
            continue
        events["response_total"] += 1
    return Interaction(**events)


def _kind_of(ticks: Sequence[Tick], *, may_murmur: bool = True) -> str:
    """Return the kind of sound that these ticks of the user hold, or "" for plain speech."""
    if may_murmur and ticks[0].action == BACKCHANNEL:
        return BACKCHANNEL
    kinds = {tick.insert.kind for tick in ticks if tick.insert}
    return TIC if TIC in kinds else "non_directed" if kinds else ""


class _AgentSpeech:
    def __init__(self, speaks: list[bool], tick_seconds: float) -> None:
        self._speaks, self._tick_seconds = speaks, tick_seconds
        segments = list(runs_of(speaks))
        self.starts, self._ends = [start for start, _ in segments], [end for _, end in segments]

    def speaks_at(self, at: int) -> bool:
        return at < len(self._speaks) and self._speaks[at]

    def next_start(self, at: int) -> int | None:
        index = bisect_left(self.starts, at)
        return self.starts[index] if index < len(self.starts) else None

    def pause_within(self, start: int, seconds: float) -> int | None:
        end = min(start + ticks_in(seconds, self._tick_seconds), len(self._speaks))
        return next((at for at in range(start, end) if not self._speaks[at]), None)

    def replies_to(self, start: int, end: int) -> bool:
        reply = self.next_start(start)
        return reply is not None and reply <= end + ticks_in(REPLY_SECONDS, self._tick_seconds)

    def ends_soon_after(self, at: int) -> bool:
        end = self._ends[bisect_left(self._ends, at + 1)]
        return end - at <= ticks_in(HOLD_SECONDS, self._tick_seconds)
