"""The imported episodes that `score` leaves with their published reward, and why."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from seatau_harness.analysis.misfits import misfit_runs, with_wrong_tasks
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.common.wording import counted
from seatau_harness.domains.domain import domain_names
from seatau_harness.domains.tasks import absent_task
from seatau_harness.localization.packs.editions import UPSTREAM_2
from seatau_harness.metrics.diagnosis.task_fit import are_ids_wrong, described
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.store import Store


class Unscorable(NamedTuple):
    episodes: set[StoredEpisode]
    warnings: list[str]


def unscorable(store: Store, episodes: Sequence[StoredEpisode]) -> Unscorable:
    """Of some episodes of one sweep."""
    sweep = episodes[0].sweep
    if not sweep.is_imported:
        return Unscorable(set(), [])
    chosen = {episode.plan.run for episode in episodes}
    runs = [run for run in misfit_runs(store, sweep) if run.episodes[0].plan.run in chosen]
    wrong = with_wrong_tasks(runs)

    def reason(episode: StoredEpisode) -> str | None:
        domain = episode.plan.domain
        if sweep.edition == UPSTREAM_2:
            return "the tools and data of tau2-bench 2.0 are not supported"
        if ":" not in domain and domain not in domain_names():
            return f"the domain {domain!r} is not installed"
        if episode.task == absent_task(episode.task_id):
            return "their file holds no tasks"
        if episode.channel == DUPLEX and not episode.messages:
            return "their calls hold no words or tool calls"
        return "their task ids cannot be trusted" if episode.plan.episode_id in wrong else None

    reasons = {episode: why for episode in episodes if (why := reason(episode))}
    warnings = [
        f"Skipped {counted(count, 'episode')}, since {why}. The published rewards stay."
        for why, count in Counter(reasons.values()).items()
    ]
    for some, misfits in runs:
        plan = some[0].plan
        place = f"{sweep.name}, {plan.cell}, {plan.agent_label}"
        advice = "" if are_ids_wrong(misfits) else " `score --published` puts its rewards back."
        warnings.append(f"warning: In {place}, {described(misfits, len(some))}{advice}")
    return Unscorable(set(reasons), warnings)
