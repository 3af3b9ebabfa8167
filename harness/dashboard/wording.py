"""Numbers as people read them."""

import re

from seatau_harness.store.records import Planned, Spent


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{seconds:02}s" if minutes else f"{seconds}s"


def amount(count: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.1f}{letter}"
    return f"{count:.0f}"


def dollars(cost: float) -> str:
    return f"${cost:,.2f}" if cost >= 0.995 or not cost else f"${cost:.4f}"


def spending(spent: Spent) -> str:
    """An unknown cost is never shown as nothing."""
    if not spent.unpriced_calls:
        return dollars(spent.cost)
    if spent.unpriced_calls == spent.calls:
        return "cost unknown"
    return f"{dollars(spent.cost)} + {spent.unpriced_calls:,} unpriced calls"


def column_of(episode: Planned) -> str:
    """Its language, or a short name for its mix: `mix3` for the benchmark's of three languages."""
    if episode.tool_mix is None:
        return episode.language
    uniform = re.match(r"(\d+)lang_uniform_", episode.tool_mix)
    return f"mix{uniform[1]}" if uniform else episode.tool_mix
