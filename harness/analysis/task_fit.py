"""Whether an imported episode's task id names the task that its own published checks are of.

Some published files number their episodes by position. Their rewards are right, and scoring them
again against the task of that id gives nonsense.
"""

from collections.abc import Iterator, Sequence

from seatau_harness.analysis.select import SHORT_ID, Chosen
from seatau_harness.analysis.stored import Documents
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task
from seatau_harness.store.records import Episode, digest_of
from seatau_harness.store.store import Store

MOST_EXAMPLES = 3


def misfit_warning(store: Store, documents: Documents, chosen: Chosen) -> str | None:
    if chosen.sweep.origin != "tau2":
        return None
    misfits = list(_misfits(store, documents, chosen.episodes))
    if not misfits:
        return None
    plans = [episode.plan for episode in store.episodes(chosen.sweep.name)]
    tasks = {plan.task_digest: plan.domain for plan in plans}
    examples = []
    for episode, checked in misfits[:MOST_EXAMPLES]:
        plan = episode.plan
        ours = (documents.task(digest) for digest, domain in tasks.items() if domain == plan.domain)
        fitting = [task.id for task in ours if _expected(task) == checked]
        other = f"task {fitting[0]}" if len(fitting) == 1 else "another task"
        examples.append(f"{plan.episode_id[:SHORT_ID]} says task {plan.task_id} and checks {other}")
    return (
        f"warning: In {chosen.sweep.name}, the task ids of {len(misfits):,} of "
        f"{len(chosen.episodes):,} episodes do not fit the file's own checks: "
        f"{'; '.join(examples)}. Scored by those ids, they are held to the wrong tasks. "
        "`score --published` puts the file's own rewards back."
    )


def _misfits(
    store: Store, documents: Documents, episodes: Sequence[Episode]
) -> Iterator[tuple[Episode, str]]:
    for episode in episodes:
        published = (store.original(episode.plan.episode_id) or {}).get("reward_info") or {}
        if published.get("db_check") and "action_checks" in published:  # else none were made
            checked = _checked(published)
            if checked != _expected(documents.task(episode.plan.task_digest)):
                yield episode, checked


def _checked(reward_info: Json) -> str:
    actions = [check["action"] for check in reward_info.get("action_checks") or ()]
    facts = [check["info"] for check in reward_info.get("communicate_checks") or ()]
    return digest_of([[[action["name"], action["arguments"]] for action in actions], facts])


def _expected(task: Task) -> str:
    facts = (task.evaluation_criteria and task.evaluation_criteria.communicate_info) or []
    return digest_of([[[action.name, action.arguments] for action in task.actions], facts])
