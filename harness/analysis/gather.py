"""From a store's columns to runs. No transcript is read here."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import task_order
from seatau_harness.common.secrets import without_addresses, without_secrets
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.stats.passk import coverage
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.groups import SourceDescription
from seatau_harness.reports.scores.runs import USUAL_SPLIT, Contestant, Run, total
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.hosts import unevenly_served
from seatau_harness.results.judges import judges
from seatau_harness.results.means import CellResults
from seatau_harness.results.race import race_verdicts
from seatau_harness.results.reader import Results
from seatau_harness.results.tallies import Tally, counts_of, has_unusable_user
from seatau_harness.store.values import Sweep, digest_of

Episodes = dict[Run, list[StoredEpisode]]


def runs_of(results: Results, sweep: Sweep) -> tuple[SourceDescription, Episodes]:
    """Return a sweep's runs with their chosen episodes, in the order of tasks and trials."""
    with results.snapshot():  # so that the sums of a running sweep are those of these episodes
        results.require_undamaged(sweep)
        whole = results.whole() if results.is_narrowed else results
        stored, tallies = results.episodes(sweep), results.tallies(sweep)
        planned, judged = whole.tallies(sweep), judges(whole, sweep)
        mixed_hosts = {label for label, _ in unevenly_served(whole, sweep)}
        models = _models(whole, sweep, judged)
        race = race_verdicts(whole, sweep)
    mixed_judges = judged.keys() if len(set(judged.values())) > 1 else set()
    unrecorded = USUAL_SPLIT if any(one.split for one in planned) else ""

    def run_key(one: Any) -> tuple[Any, ...]:
        cell = one.scenario, one.domain, one.language, one.tool_mix
        return one.agent_label, UserProfile.of(one), cell, one.split or unrecorded

    chosen = grouped(tallies, run_key)
    episodes_by_run = grouped(stored, lambda one: run_key(one.columns))
    runs = {}
    for key, unfiltered in grouped(planned, run_key).items():
        if not (own := chosen.get(key)):
            continue
        episodes = sorted(episodes_by_run[key], key=lambda e: (task_order(e.task_id), e.trial))
        played = CellResults.of(own)
        rewards = dict(sorted(played.rewards.items(), key=lambda item: task_order(item[0])))
        sums = counts_of(own)
        left_out = sum(one.planned for one in unfiltered) - sums.pop("planned")
        counts = Counts(
            **sums,
            uneven=not coverage(rewards).even,
            left_out=left_out,
            stopped=own[0].stopped,
            mixed_judges=any(one.columns.episode_id in mixed_judges for one in episodes),
            mixed_hosts=own[0].agent_label in mixed_hosts,
            unusable_user=has_unusable_user(unfiltered),
        )
        contestant = _contestant(sweep, own[0], key[-1])
        model = without_addresses(episodes[0].agent_llm)
        run = Run(contestant, own[0].cell, counts, model, sweep.pack_fingerprint, rewards)
        run.costs, run.turn_seconds = played.costs, played.turn_seconds
        runs[run] = episodes
    source = SourceDescription(sweep.name, sweep.origin, _facts(sweep), models, counts=total(runs))
    source.race = race
    if "language detector" not in source.models and any(run.counts.scored for run in runs):
        fix = "`seatau-harness score --stage languages` adds them."
        source.notes.append(f"The turns of the sweep {sweep.name} have no language labels. {fix}")
    return source, runs


def measures(episode: StoredEpisode) -> Iterator[tuple[str, float | None]]:
    """Yield the numbers of an episode that a run averages."""
    row = episode.columns
    yield "agent_language_correctness", row.agent_language_correctness
    yield "user_language_correctness", row.user_language_correctness
    if row.status != "pending":
        yield "calls", row.calls
        yield "cost", row.cost
    for role in "agent", "user":
        if getattr(row, f"{role}_prompt_tokens"):  # none means that they were not reported
            for name in f"{role}_prompt_tokens", f"{role}_completion_tokens":
                yield name, getattr(row, name)


def _contestant(sweep: Sweep, tally: Tally, split: str) -> Contestant:
    config, arguments = (sweep.retrieval.get(f"retrieval_config{end}") for end in ("", "_kwargs"))
    retrieval = f"{config} {json.dumps(arguments, sort_keys=True)}" if arguments else config
    return Contestant(
        _public(tally.agent_label),
        sweep.name,
        sweep.protocol,
        tally.user_strategy or "",
        tally.simulated,
        edition=sweep.edition,
        split=split,
        user_llm=_public(tally.user_llm or ""),
        persona=tally.persona,
        channel=tally.channel,
        retrieval_config=without_addresses(without_secrets(retrieval or "")),
    )


def _public(label: str) -> str:
    """A remote agent may be called by its address. Two of them are still told apart."""
    hidden = without_addresses(label)
    return label if hidden == label else f"{hidden} {digest_of(label)[:4]}"


def _facts(sweep: Sweep) -> Json:
    """An older store may hold a key deep in some arguments. Labels are no arguments."""
    facts = asdict(sweep)
    for name in "contestants", "users", "sent_args":
        facts[name] = {_public(key): without_secrets(one) for key, one in facts[name].items()}
    return facts | {
        name: without_secrets(facts[name]) for name in ("settings", "conditions", "judge")
    }


def _models(results: Results, sweep: Sweep, judged: Mapping[str, str]) -> dict[str, list[str]]:
    rows = results.select(sweep, "DISTINCT e.agent_llm, e.user_llm, f.lid_model")
    agents, users, detectors = ({row[at] for row in rows} for at in range(3))
    used = {
        "agent": agents,
        "user": users,
        "judge": {*judged.values()},
        "language detector": detectors,
    }
    named = {role: sorted(filter(None, models)) for role, models in used.items()}
    return {role: models for role, models in named.items() if models}
