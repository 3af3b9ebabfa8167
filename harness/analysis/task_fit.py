"""Whether an imported episode's task id names the task that its own published checks are of.

Some published files number their episodes by position. Their rewards are right, and scoring them
again against the task of that id gives nonsense.
"""

from collections.abc import Iterator, Sequence

from seatau_harness.analysis.select import SHORT_ID
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task
from seatau_harness.store.episode import StoredEpisode
from seatau_harness.store.records import digest_of
from seatau_harness.store.store import Store

MOST_EXAMPLES = 3


def misfit_warning(store: Store, episodes: Sequence[StoredEpisode]) -> str | None:
    sweep = episodes[0].sweep
    if sweep.origin != "tau2" or not (misfits := list(_misfits(episodes))):
        return None
    tasks = {one.plan.task_digest: one.plan.domain for one in store.episodes(sweep.name)}
    examples = []
    for episode, checked in misfits[:MOST_EXAMPLES]:
        plan = episode.plan
        ours = (store.task(digest) for digest, domain in tasks.items() if domain == plan.domain)
        fitting = [task.id for task in ours if _expected(task) == checked]
        other = f"task {fitting[0]}" if len(fitting) == 1 else "another task"
        examples.append(f"{plan.episode_id[:SHORT_ID]} says task {plan.task_id} and checks {other}")
    return (
        f"warning: In {sweep.name}, the task ids of {len(misfits):,} of "
        f"{len(episodes):,} episodes do not fit the file's own checks: "
        f"{'; '.join(examples)}. Scored by those ids, they are held to the wrong tasks. "
        "`score --published` puts the file's own rewards back."
    )


def _misfits(episodes: Sequence[StoredEpisode]) -> Iterator[tuple[StoredEpisode, str]]:
    for episode in episodes:
        published = episode.original.get("reward_info") or {}
        if published.get("db_check") and "action_checks" in published:  # else none were made
            checked = _checked(published)
            if checked != _expected(episode.task):
                yield episode, checked


def _checked(reward_info: Json) -> str:
    actions = [check["action"] for check in reward_info.get("action_checks") or ()]
    facts = [check["info"] for check in reward_info.get("communicate_checks") or ()]
    return digest_of([[[action["name"], action["arguments"]] for action in actions], facts])


def _expected(task: Task) -> str:
    facts = (task.evaluation_criteria and task.evaluation_criteria.communicate_info) or []
    return digest_of([[[action.name, action.arguments] for action in task.actions], facts])
