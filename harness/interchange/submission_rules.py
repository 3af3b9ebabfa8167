"""What tau2-bench's leaderboard asks of one domain's run: that it is real, whole and standard."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.errors import InputError
from seatau_harness.common.user_profile import PLAIN, TEXT
from seatau_harness.common.wording import counted
from seatau_harness.conversation.conversation import DEFAULT_RULES
from seatau_harness.domains.banking import BANKING
from seatau_harness.localization.packs.editions import TAU2, UPSTREAM_MODEL
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.rewards.score import Rescored
from seatau_harness.metrics.simulated import is_scripted
from seatau_harness.providers.routing import arguments
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.scoring.stored import cell_of
from seatau_harness.store.values import digest_of

Run = Sequence[StoredEpisode]
_STANDARD_RULES = {
    "max_steps": DEFAULT_RULES.max_steps,
    "max_errors": DEFAULT_RULES.max_errors,
    "enforce_communication_protocol": False,
    "model_fault_retries": 0,
}
_STANDARD_JUDGES = (UPSTREAM_MODEL, "gpt-4.1")  # a snapshot, and its alias


def require_real(run: Run) -> None:
    models = {m for one in run for m in (one.plan.agent_llm, one.plan.user_llm, one.judge_llm)}
    if scripted := sorted(filter(is_scripted, models), key=str):
        raise _refusal(run, f"its scores are simulated, since {scripted[0]} took part")


def require_whole(run: Run, pack: Pack) -> None:
    if (channel := run[0].plan.channel) != TEXT:
        raise _refusal(run, f"its channel is {channel}, and only text runs are written for it")
    base = set(pack.task_ids(run[0].plan.domain, "base"))
    tasks, trials = {one.plan.task_id for one in run}, {one.plan.trial for one in run}
    if lacking := base - tasks:
        held = f"{len(base) - len(lacking):,} of the {len(base):,} tasks"
        raise _refusal(run, f"it is incomplete, with {held} of the split `base`")
    if others := tasks - base:
        raise _refusal(run, f"it has {counted(len(others), 'task')} outside the split `base`")
    scored, planned = sum(one.status == "scored" for one in run), len(base) * (max(trials) + 1)
    if not scored == planned == len(run):
        raise _refusal(run, f"it is incomplete, with {scored:,} of {planned:,} episodes scored")


def _refusal(run: Run, cause: str) -> InputError:
    plan = run[0].plan
    return InputError(
        f"The {plan.domain} run of {plan.agent_label} in {plan.sweep!r} cannot be submitted: "
        f"{cause}. Nothing was written."
    )


def changes_to_prompts(run: Run, pack: Pack) -> Iterator[str]:
    """Why its models may have read other texts than the standard ones."""
    first = run[0]
    sweep, plan = first.sweep, first.plan
    if sweep.is_imported:
        yield "No sweep of the harness made the run, so its prompts and tools are unchecked."
    elif sweep.edition != TAU2.name:
        yield f"The tools and rules are those of {pack.edition.title}."
    if not (sweep.is_imported or _has_released_texts(run, pack)):
        yield f"The prompts, policies or tasks are not those of {TAU2.title}."
    if sweep.protocol != "reference":
        yield f"The harness's protocol is `{sweep.protocol}`."
    if first.context.components:
        yield "The models were given language instructions or translated texts."
    if plan.agent_strategy != "llm_agent":
        yield f"The agent is `{plan.agent_strategy}`, not the default scaffold."
    if plan.user_strategy != "llm":
        yield f"The user is `{plan.user_strategy or 'absent'}`, not the default simulator."
    if plan.persona != PLAIN:
        yield f"The user was given the persona `{plan.persona}`."


def _has_released_texts(run: Run, pack: Pack) -> bool:
    """The pack is upstream's release, and it is what this run was played on."""
    sweep, cell = run[0].sweep, cell_of(run[0], pack)
    has_its_prompts = sweep.pack_is_release or sweep.pack_fingerprint == pack.fingerprint
    has_its_cell = sweep.cells.get(str(cell.id)) == cell.digest
    return has_its_prompts and has_its_cell and has_released_tasks(run, pack)


def has_released_tasks(run: Run, pack: Pack) -> bool:
    tasks = pack.task_file(run[0].plan.domain)
    played = {one.plan.task_id: one.plan.task_digest for one in run}
    return pack.under(TAU2.name).is_release and all(
        digest == digest_of(tasks[key].model_dump(mode="json")) for key, digest in played.items()
    )


def changes_to_rules(run: Run) -> Iterator[str]:
    """How else it was played or scored unlike a standard run."""
    sweep = run[0].sweep
    for name, usual in _STANDARD_RULES.items():
        if (value := sweep.conditions.get(name, usual)) != usual:
            yield f"The setting {name} is {value}, not {usual}."
    options = sweep.retrieval.get("retrieval_config_kwargs")
    if options and run[0].plan.domain == BANKING.name:
        yield f"The retrieval options are {options}."
    for judge in sorted({one.judge_llm for one in run if one.judge_llm}):
        if judge.rpartition("/")[2] not in _STANDARD_JUDGES:
            yield f"NL assertions were judged by {judge}, not {UPSTREAM_MODEL}."
        elif (args := sweep.judge.get("args")) and args != arguments.DEFAULTS:
            yield f"The judge's arguments are {args}."
    if any(one.score.rescored != Rescored() for one in run):
        yield "Episodes were scored again with other tasks, checks or arguments of the judge."
