"""From a store's columns to runs. No transcript is read here."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import asdict

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.secrets import without_addresses, without_secrets
from seatau_harness.metrics.passk import coverage
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.groups import SourceDescription
from seatau_harness.reports.scores.runs import USUAL_SPLIT, Contestant, Run, total
from seatau_harness.results.episode import StoredEpisode, rewards_by_task, simulated_contestants
from seatau_harness.results.hosts import unevenly_served
from seatau_harness.results.judges import judges
from seatau_harness.results.reader import Results
from seatau_harness.store.records import Sweep, Totals, digest_of
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store

Episodes = dict[Run, list[StoredEpisode]]


def runs_of(
    store: Store, sweep: Sweep, chosen: Set[str] | None = None
) -> tuple[SourceDescription, Episodes]:
    """A sweep's runs with their episodes, or the chosen ones, in the order of tasks and trials."""
    results = Results(store)
    stored = results.episodes(sweep)
    simulated = simulated_contestants(stored)
    judged = judges(results, sweep)
    mixed_judges = judged.keys() if len(set(judged.values())) > 1 else set()
    mixed_hosts = {label for label, _ in unevenly_served(results, sweep)}
    unrecorded = USUAL_SPLIT if any(one.plan.split for one in stored) else ""
    groups = grouped(stored, lambda one: (one.plan.run, one.plan.split or unrecorded))
    runs = {}
    for (_, split), whole in groups.items():
        episodes = [one for one in whole if chosen is None or one.plan.episode_id in chosen]
        if not episodes:
            continue
        episodes.sort(key=lambda one: one.order)
        plan, rewards = episodes[0].plan, rewards_by_task(episodes)
        statuses: Counter[str] = Counter(episode.status for episode in episodes)
        counts = Counts(
            **statuses,
            uneven=not coverage(rewards).even,
            left_out=len(whole) - len(episodes),
            redone=sum(bool(one.redone) for one in episodes),
            redone_by_outcome=sum(bool(one.redone_by_outcome) for one in episodes),
            mixed_judges=any(one.plan.episode_id in mixed_judges for one in episodes),
            mixed_hosts=plan.agent_label in mixed_hosts,
        )
        contestant = _contestant(
            sweep, plan, split, (plan.agent_label, plan.user_strategy) in simulated
        )
        model = without_addresses(plan.agent_llm)
        runs[Run(contestant, plan.cell, counts, model, sweep.pack_fingerprint, rewards)] = episodes
    source = SourceDescription(
        sweep.name, sweep.origin, _facts(sweep), _models(stored, judged), counts=total(runs)
    )
    if "language detector" not in source.models and any(run.counts.scored for run in runs):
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


def _contestant(sweep: Sweep, plan: Planned, split: str, is_simulated: bool) -> Contestant:
    config, arguments = (sweep.retrieval.get(f"retrieval_config{end}") for end in ("", "_kwargs"))
    retrieval = f"{config} {json.dumps(arguments, sort_keys=True)}" if arguments else config
    return Contestant(
        _public(plan.agent_label),
        sweep.name,
        sweep.protocol,
        plan.user_strategy or "",
        is_simulated,
        edition=sweep.edition,
        split=split,
        retrieval_config=without_addresses(without_secrets(retrieval or "")),
    )


def _public(label: str) -> str:
    """A remote agent may be called by its address. Two of them are still told apart."""
    hidden = without_addresses(label)
    return label if hidden == label else f"{hidden} {digest_of(label)[:4]}"


def _facts(sweep: Sweep) -> Json:
    """An older store may hold a key deep in some arguments. Labels are no arguments."""
    facts = asdict(sweep)
    for name in "contestants", "sent_args":
        facts[name] = {_public(key): without_secrets(one) for key, one in facts[name].items()}
    return facts | {
        name: without_secrets(facts[name]) for name in ("settings", "conditions", "judge")
    }


def _models(stored: Sequence[StoredEpisode], judged: Mapping[str, str]) -> dict[str, list[str]]:
    used: dict[str, Set[str | None]] = {
        "agent": {one.plan.agent_llm for one in stored},
        "user": {one.plan.user_llm for one in stored},
        "judge": set(judged.values()),
        "language detector": {one.lid_model for one in stored},
    }
    named = {role: sorted(filter(None, models)) for role, models in used.items()}
    return {role: models for role, models in named.items() if models}
