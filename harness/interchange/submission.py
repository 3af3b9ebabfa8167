"""The folder that tau2-bench's leaderboard takes: one for each contestant, over all its domains.

Everything is checked before anything is written. A run that is not standard is marked `custom`,
with the reasons in its notes, since upstream's own validator cannot tell.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version
from pathlib import Path

import numpy as np

from seatau_harness.common.atomic import replacing
from seatau_harness.common.errors import InputError
from seatau_harness.common.files import for_system
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.wording import counted
from seatau_harness.domains.banking import BANKING
from seatau_harness.interchange import submission_rules as rules
from seatau_harness.interchange.submission_rules import Run
from seatau_harness.interchange.tau2_files import safe_word, write_run
from seatau_harness.localization.packs.editions import TAU2
from seatau_harness.localization.packs.upstream import upstream
from seatau_harness.metrics.stats.passk import pass_hat
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.settings.submission import SubmissionSettings
from seatau_harness.store.store import Store
from seatau_harness.store.values import UNKNOWN, total_cost
from seatau_harness.studies.sweep_pack import pack_of

DOMAINS = ("airline", "retail", "telecom", BANKING.name)
WANTED_TRIALS = 4


@dataclass
class Submission:
    runs: dict[str, Run]  # by domain
    prompt_changes: list[str]
    other_changes: list[str]
    has_other_tasks: bool

    @property
    def first(self) -> StoredEpisode:
        return next(iter(self.runs.values()))[0]

    @property
    def changes(self) -> list[str]:
        return self.prompt_changes + self.other_changes


def export_submissions(
    results: Results, folder: Path, settings: SubmissionSettings
) -> Iterator[str]:
    """Write the folders, and yield lines to print."""
    runs = _chosen_runs(results)
    wanted = [run for run in runs if _is_on_the_leaderboard(run)]
    if not wanted:
        raise InputError(
            f"There is nothing to submit: the leaderboard takes English runs of "
            f"{', '.join(DOMAINS)}."
        )
    by_contestant = grouped(wanted, lambda run: run[0].plan.run[1:])
    submissions = [_checked(some, settings) for some in by_contestant.values()]
    places = {folder / _folder_name(one, settings): one for one in submissions}
    if len(places) < len(submissions):
        raise InputError(
            "Several contestants or users have the same agent model, and so the same folder. "
            "Choose one with --contestants, --name, --user-llm, --user or --personas."
        )
    if len(wanted) < len(runs):
        left_out = counted(len(runs) - len(wanted), "run")
        yield f"Left out, since the leaderboard has no such domain or language: {left_out}."
    for place, submission in places.items():
        yield from _write(results.store, submission, place, settings)


def _chosen_runs(results: Results) -> list[Run]:
    runs: list[Run] = []
    for sweep in results.sweeps():
        chosen = grouped(results.episodes(sweep), lambda one: one.plan.run)
        sizes = Counter(one.plan.run for one in results.whole().episodes(sweep))
        if any(len(run) < sizes[key] for key, run in chosen.items()):
            raise InputError(
                "A submission takes whole runs. Choose them by sweep, domain or contestant."
            )
        runs += chosen.values()
    return runs


def _is_on_the_leaderboard(run: Run) -> bool:
    return run[0].plan.scenario == "english" and run[0].plan.domain in DOMAINS


def _checked(runs: list[Run], settings: SubmissionSettings) -> Submission:
    label = runs[0][0].plan.agent_label
    by_domain = {run[0].plan.domain: run for run in runs}
    if len(by_domain) < len(runs) or any(_setting(run) != _setting(runs[0]) for run in runs):
        sweeps = ", ".join(dict.fromkeys(run[0].plan.sweep for run in runs))
        raise InputError(
            f"A submission has each domain once, with the same models, arguments and edition. The "
            f"runs of {label} in the sweeps {sweeps} do not. Choose among them with --name."
        )
    prompts: list[str] = []
    others, has_other_tasks = [settings.custom] if settings.custom else [], False
    for run in runs:
        rules.require_real(run)
        is_named = "data" in settings.model_fields_set
        pack = pack_of(run[0].sweep, settings.data, is_named=is_named)
        rules.require_whole(run, pack)
        prompts += rules.changes_to_prompts(run, pack)
        others += rules.changes_to_rules(run)
        has_other_tasks |= not rules.has_released_tasks(run, pack)
    return Submission(
        by_domain, [*dict.fromkeys(prompts)], [*dict.fromkeys(others)], has_other_tasks
    )


def _setting(run: Run) -> list[object]:
    plan, sweep = run[0].plan, run[0].sweep
    user_args = sweep.users.get(plan.user_llm or "")
    return [sweep.edition, sweep.contestants[plan.agent_label], plan.user_llm, user_args]


def _folder_name(submission: Submission, settings: SubmissionSettings) -> str:
    names = submission.first.plan.agent_llm, settings.organization or UNKNOWN
    words = (safe_word(re.sub("[ /.]", "-", name.lower())) for name in names)
    return for_system("_".join([*words, date.today().isoformat()]))


def _write(
    store: Store, submission: Submission, place: Path, settings: SubmissionSettings
) -> Iterator[str]:
    for domain in DOMAINS:
        path = place / "trajectories" / _file_name(domain)
        if run := submission.runs.get(domain):
            count = write_run(store, run, path, copies_reviews=False)
            yield f"{path}: {counted(count, 'simulation')}"
        elif path.is_file():  # of an earlier export
            path.unlink()
    document = _without_nulls(_document(submission, settings))
    with replacing(place / "submission.json") as file:
        file.write(json.dumps(document, indent=2).encode() + b"\n")
    yield f"{place / 'submission.json'}: a {document['submission_type']} submission"
    yield from (f"  {line}" for line in (*submission.changes, *_advice(submission, settings)))


def _file_name(domain: str) -> str:
    return f"{domain}_results.json"


def _document(submission: Submission, settings: SubmissionSettings) -> Json:
    plan, sweep = submission.first.plan, submission.first.sweep
    starts = [one.started_at for run in submission.runs.values() for one in run if one.started_at]
    effort = sweep.contestants[plan.agent_label]["args"].get("reasoning_effort")
    return {
        "model_name": plan.agent_llm,
        "model_organization": settings.model_organization or UNKNOWN,
        "submitting_organization": settings.organization or UNKNOWN,
        "submission_date": date.today().isoformat(),
        "submission_type": "custom" if submission.changes else "standard",
        "modality": "text",
        "contact_info": {"email": settings.contact_email},
        "results": {domain: _results(run) for domain, run in submission.runs.items()},
        "trajectories_available": True,
        "trajectory_files": {domain: _file_name(domain) for domain in submission.runs},
        "reasoning_effort": effort if isinstance(effort, str) else None,
        "methodology": {
            "evaluation_date": date.fromtimestamp(max(starts)).isoformat() if starts else None,
            "tau2_bench_version": upstream().version if _has_its_tools(submission) else None,
            "user_simulator": plan.user_llm,
            "notes": " ".join(_notes(submission)),
            "verification": {
                "modified_prompts": bool(submission.prompt_changes),
                "omitted_questions": False,
            },
        },
    }


def _has_its_tools(submission: Submission) -> bool:
    return submission.first.sweep.edition == TAU2.name and not submission.first.sweep.is_imported


def _results(run: Run) -> Json:
    by_task = grouped(run, lambda one: one.plan.task_id)
    rewards = {task: [one.reward for one in trials] for task, trials in by_task.items()}
    shares = {k: pass_hat(rewards, k) for k in range(1, WANTED_TRIALS + 1)}
    results: Json = {f"pass_{k}": share * 100 for k, share in shares.items() if share is not None}
    costs = [_agent_cost(one) for one in sorted(run, key=lambda one: (one.plan.trial, one.order))]
    if None not in costs:  # the validator wants the last digit of numpy's mean in this order
        results["cost"] = float(np.mean(np.array(costs, float)))
    if run[0].plan.domain == BANKING.name:
        results["retrieval_config"] = run[0].sweep.retrieval.get("retrieval_config")
    return results


def _agent_cost(episode: StoredEpisode) -> float | None:
    if original := episode.original:
        return original.get("agent_cost")
    return total_cost(call.cost for call in episode.calls if call.role == "agent")


def _trials(run: Run) -> int:
    return 1 + max(one.plan.trial for one in run)


def _notes(submission: Submission) -> Iterator[str]:
    sweep = submission.first.sweep
    if sweep.is_imported:
        yield f"Exported by seatau-harness {version('seatau-harness')}."
    else:
        yield f"Run with seatau-harness {sweep.version}, not with tau2's own runner."
    if sweep.conditions.get("carry_reasoning"):
        yield "Any reasoning that a model returned was sent back to it."
    sweeps = {run[0].sweep.name: run[0].sweep for run in submission.runs.values()}.values()
    routes = (f"user {submission.first.user_llm}", "judge", f"agent {submission.first.agent_label}")
    adapted = (
        f"For the endpoint of the {route}, {change}."
        for one in sweeps
        for route in routes
        for change in one.adaptations.get(route, ())
    )
    yield from dict.fromkeys(adapted)
    yield from submission.changes


def _advice(submission: Submission, settings: SubmissionSettings) -> Iterator[str]:
    if not submission.changes:
        yield "If the model was trained on the benchmark's tasks, say so with --custom."
    if submission.has_other_tasks:
        yield f"`tau2 submit validate` takes only the tasks of {TAU2.title}, and these may differ."
    if min(map(_trials, submission.runs.values())) < WANTED_TRIALS:
        yield f"The leaderboard prefers {WANTED_TRIALS} trials or more."
    flags = ("organization", "model_organization", "contact_email")
    if lacking := [f"--{name.replace('_', '-')}" for name in flags if not getattr(settings, name)]:
        yield f"Before you send it, export it again with {', '.join(lacking)}."


def _without_nulls(fields: Json) -> Json:
    return {
        name: _without_nulls(value) if isinstance(value, dict) else value
        for name, value in fields.items()
        if value is not None
    }
