"""What has to be said beside some episodes' scores, in sentences for a terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from seatau_harness.metrics import hosts, warnings
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.hosts import unevenly_served
from seatau_harness.results.provenance import provenance
from seatau_harness.store.store import Store


def cautions(store: Store, episodes: Sequence[StoredEpisode]) -> Iterator[str]:
    yield from provenance(store, episodes)
    yield from warning_lines(episodes)
    for label, role in unevenly_served(store, episodes):
        whose = label if role == "agent" else f"the user of {label}"
        yield f"Warning for {whose}. {hosts.ADVICE}"


def warning_lines(episodes: Iterable[StoredEpisode]) -> Iterator[str]:
    played: Counter[str] = Counter()
    warned: dict[str, Counter[str]] = defaultdict(Counter)
    for episode in episodes:
        language = episode.plan.tool_mix or episode.plan.language
        played[language] += episode.status != "pending"
        for code in episode.warnings:
            warned[code][language] += 1
    for code, counts in warned.items():
        shares = ", ".join(f"{name} {counts[name]:,} of {n:,}" for name, n in (+played).items())
        yield f"Warning {code} (episodes: {shares}). {warnings.ADVICE.get(code, '')}"
