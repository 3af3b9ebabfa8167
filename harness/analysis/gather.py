"""From a store to the results that reports and comparisons are made from.

Scores come from one scan of the episodes' columns. Transcripts are read a run at a time, and only
for a report.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cache, lru_cache

from seatau_harness.domains.tasks import Task
from seatau_harness.localization.scenario_text import render_scenario
from seatau_harness.metrics.explain import explain
from seatau_harness.metrics.passk import coverage
from seatau_harness.reports.names import is_scripted
from seatau_harness.reports.observations import Played
from seatau_harness.reports.results import Counts, Entry, Place, Run, Source
from seatau_harness.store.records import Episode, Sweep, Totals
from seatau_harness.store.store import Store

Episodes = dict[Run, list[Episode]]


def runs_of(store: Store, sweep: Sweep) -> tuple[Source, Episodes]:
    """A sweep's runs with their episodes, in the order of tasks and trials."""
    groups: dict[tuple[str, str, Place], list[Episode]] = defaultdict(list)
    simulated = set()
    models: dict[str, set[str]] = defaultdict(set)
    for episode in store.episodes(sweep.name):
        plan = episode.plan
        who = (plan.agent_label, plan.user_strategy or "")
        place = Place(plan.scenario, plan.domain, plan.language, plan.tool_mix)
        groups[*who, place].append(episode)
        used = {"agent": plan.agent_llm, "user": plan.user_llm, "judge": episode.judge_llm}
        for role, model in (used | {"language detector": episode.lid_model}).items():
            if model:
                models[role].add(model)
                if is_scripted(model):
                    simulated.add(who)
    runs = {}
    for (label, user, place), episodes in groups.items():
        episodes.sort(key=lambda one: (_task_order(one.plan.task_id), one.plan.trial))
        entry = Entry(label, sweep.name, sweep.protocol, user, (label, user) in simulated)
        runs[_run(entry, place, episodes, sweep.pack_fingerprint)] = episodes
    named = {role: sorted(found) for role, found in models.items()}
    source = Source(sweep.name, sweep.origin, asdict(sweep), named)
    if "language detector" not in named and any(run.counts.scored for run in runs):
        fix = "`seatau-harness score --stage languages` adds them."
        source.notes.append(f"The turns of the sweep {sweep.name} have no language labels. {fix}")
    return source, runs


class Transcripts:
    """Reads all that one sweep has stored about its episodes."""

    def __init__(self, store: Store, sweep: Sweep) -> None:
        self.unjudged = 0  # episodes read so far that were scored without their NL assertions
        self._store = store
        self._totals = store.totals(sweep.name)
        self._task = lru_cache(maxsize=4096)(self._read_task)
        self._labels = cache(self._read_labels)

    def played(self, episodes: Sequence[Episode]) -> Iterator[Played]:
        for episode in episodes:
            plan = episode.plan
            if episode.status == "pending":
                yield Played(plan.episode_id, plan.task_id, plan.trial, episode.status)
            else:
                yield self._played(episode)

    def _played(self, episode: Episode) -> Played:
        plan, store = episode.plan, self._store
        messages = store.messages(plan.episode_id)
        reward_info, differences, labels = store.assessment(plan.episode_id)
        scenario, has_history = self._task(plan.task_digest)
        rescored = ((reward_info or {}).get("info") or {}).get("rescored") or {}
        self.unjudged += rescored.get("nl_assertions") is False
        opens = bool(messages) and messages[0].role == "assistant" and not messages[0].tool_calls
        return Played(
            plan.episode_id,
            plan.task_id,
            plan.trial,
            episode.status,
            reward=episode.reward,
            termination=episode.termination_reason,
            stop_token=episode.stop_token,
            early_stop=episode.early_stop,
            fault=episode.fault,
            scenario=scenario,
            has_greeting=opens and plan.user_strategy is not None and not has_history,
            messages=messages,
            labels=[label for label in labels if label[0] < len(messages)],
            expected_labels=self._labels(plan.context_digest),
            checks=explain(reward_info, differences, messages),
            differences=differences,
            reviews={r.kind: (r.review_llm, r.body) for r in store.reviews(plan.episode_id)},
            measures=self._measures(episode),
        )

    def _measures(self, episode: Episode) -> dict[str, float | None]:
        measures = {
            "agent_language_correctness": episode.agent_language_correctness,
            "user_language_correctness": episode.user_language_correctness,
        }
        agent, user, judge = (
            self._totals.get((episode.plan.identity, role), Totals())
            for role in ("agent", "user", "judge")
        )
        costs = [used.cost for used in (agent, user, judge) if used.cost is not None]
        if agent.calls:
            measures["calls"] = agent.calls + user.calls + judge.calls
            measures["cost"] = sum(costs) if len(costs) == 3 else None
        for role, used in ("agent", agent), ("user", user):
            if used.prompt_tokens:  # none means that they were not reported
                measures[f"{role}_prompt_tokens"] = used.prompt_tokens
                measures[f"{role}_completion_tokens"] = used.completion_tokens
        return measures

    def _read_task(self, digest: str) -> tuple[str, bool]:
        task = Task.model_validate(self._store.document(digest))
        return render_scenario(task), bool(task.history)

    def _read_labels(self, digest: str) -> dict[str, list[str]]:
        context = self._store.context(digest)
        return {"agent": context.agent_labels, "user": context.user_labels}


def _run(entry: Entry, place: Place, episodes: Sequence[Episode], pack: str | None) -> Run:
    rewards = defaultdict(list)
    for episode in episodes:
        rewards[episode.plan.task_id].append(episode.reward)
    statuses: Counter[str] = Counter(episode.status for episode in episodes)
    counts = Counts(**statuses, uneven=not coverage(rewards).even)
    return Run(entry, place, counts, episodes[0].plan.agent_llm, pack, dict(rewards))


def _task_order(task_id: str) -> tuple[int, str]:
    return (len(task_id) if task_id.isdigit() else 1000, task_id)
