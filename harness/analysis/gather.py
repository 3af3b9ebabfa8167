"""From a store's columns to runs. No transcript is read here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.passk import coverage
from seatau_harness.reports.results import Counts, Entry, Place, Run, Source
from seatau_harness.store.episode import StoredEpisode, rewards_by_task, simulated_contestants
from seatau_harness.store.records import Sweep, Totals
from seatau_harness.store.store import Store

Episodes = dict[Run, list[StoredEpisode]]


def runs_of(store: Store, sweep: Sweep) -> tuple[Source, Episodes]:
    """A sweep's runs with their episodes, in the order of tasks and trials."""
    stored = store.episodes(sweep.name)
    simulated = simulated_contestants(stored)
    models: dict[str, set[str]] = defaultdict(set)
    for episode in stored:
        plan = episode.plan
        used = {"agent": plan.agent_llm, "user": plan.user_llm, "judge": episode.judge_llm}
        for role, model in (used | {"language detector": episode.lid_model}).items():
            if model:
                models[role].add(model)
    runs = {}
    for (cell, label, user), episodes in grouped(stored, lambda one: one.plan.run).items():
        episodes.sort(key=lambda one: one.order)
        entry = Entry(label, sweep.name, sweep.protocol, user or "", (label, user) in simulated)
        runs[_run(entry, Place(*cell), episodes, sweep.pack_fingerprint)] = episodes
    named = {role: sorted(found) for role, found in models.items()}
    source = Source(sweep.name, sweep.origin, asdict(sweep), named)
    if "language detector" not in named and any(run.counts.scored for run in runs):
        fix = "`seatau-harness score --stage languages` adds them."
        source.notes.append(f"The turns of the sweep {sweep.name} have no language labels. {fix}")
    return source, runs


def measures(
    episode: StoredEpisode, totals: Mapping[tuple[str, str], Totals]
) -> Iterator[tuple[str, float | None]]:
    """The numbers of an episode that a run averages."""
    yield "agent_language_correctness", episode.agent_language_correctness
    yield "user_language_correctness", episode.user_language_correctness
    agent, user, judge = (
        totals.get((episode.plan.identity, role), Totals()) for role in ("agent", "user", "judge")
    )
    if agent.calls:
        whole = Totals.sum([agent, user, judge])
        yield "calls", whole.calls
        yield "cost", whole.cost
    for role, used in ("agent", agent), ("user", user):
        if used.prompt_tokens:  # none means that they were not reported
            yield f"{role}_prompt_tokens", used.prompt_tokens
            yield f"{role}_completion_tokens", used.completion_tokens


def _run(entry: Entry, place: Place, episodes: Sequence[StoredEpisode], pack: str | None) -> Run:
    rewards = rewards_by_task(episodes)
    statuses: Counter[str] = Counter(episode.status for episode in episodes)
    counts = Counts(**statuses, uneven=not coverage(rewards).even)
    return Run(entry, place, counts, episodes[0].plan.agent_llm, pack, rewards)
