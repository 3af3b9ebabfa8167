"""`tau2 run` as a sweep of one cell that ends in a `results.json`.

The store is the checkpoint. A results file that is already there, even one that tau2 wrote, is
never overwritten with less: its simulations join the sweep first, or the run is refused.
"""

import time
from pathlib import Path

from seatau_harness.common.errors import InputError
from seatau_harness.common.names import normalised
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.domains.tasks import Task
from seatau_harness.interchange.importing import episodes_by_slot, fits, new_rows
from seatau_harness.interchange.run_rows import has_failed
from seatau_harness.interchange.runs import Hints, ImportedRun, read_run
from seatau_harness.interchange.sources import find_results
from seatau_harness.interchange.tau2_cells import nearest_scenario, standard
from seatau_harness.interchange.tau2_files import safe_word, write_run
from seatau_harness.interchange.tau2_shapes import OURS
from seatau_harness.interchange.tau2_ticks import timing_in
from seatau_harness.localization.fetching.locate import locate_pack
from seatau_harness.localization.packs.components import MIX_SCENARIO, expand_components
from seatau_harness.localization.packs.editions import SEATAU, TAU2, UPSTREAM_MODEL
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.localization.packs.task_file import name_some
from seatau_harness.providers.services import retrieval_of
from seatau_harness.results.reader import Results
from seatau_harness.scheduler.execution import plan_sweep
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.registration import register
from seatau_harness.settings.run import RUN_STORE, RunSettings, simulations_folder
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.claims import Claim
from seatau_harness.store.store import Store
from seatau_harness.studies.sweep_pack import begun_edition


def as_sweep(run: RunSettings) -> tuple[SweepSettings, Path]:
    """The sweep, and where its results go."""
    edition = _edition(run)
    if run.audio_native and "agent_llm" in run.model_fields_set:
        raise InputError("With --audio-native, name the agent's model by --audio-native-model.")
    if edition == TAU2.name:
        unset = {"agent_llm", "user_llm", "judge_llm"} - run.model_fields_set
        run = run.model_copy(update=dict.fromkeys(unset, UPSTREAM_MODEL))
    if run.audio_native:
        run = _as_duplex(run)
    elif run.reasoning_effort:
        raise InputError(
            "--reasoning-effort is for --audio-native. Put reasoning_effort in --agent-llm-args."
        )
    name = run.save_to or _default_name(run, edition)
    folder = simulations_folder() / name
    shared = {key: value for key, value in run if key in SweepSettings.model_fields}
    workers = max(run.workers, 1)  # to tau2, 0 means this process alone
    own = {
        "name": name,
        "store": run.store or folder / RUN_STORE,
        "domains": run.domain,
        "task_split_name": _split(run),
        "workers": workers,
        "max_concurrency": run.max_concurrency * workers,
        "providers": {name: {"max_in_flight": most} for name, most in run.provider_limit.items()},
        "review": run.auto_review,
        "report": False,
    }
    settings = SweepSettings.parse(shared | own | _matrix(run))
    if settings.agents:
        raise InputError("`run` takes a model. For an agent function of your own, use `sweep`.")
    lists: tuple[tuple[str, ...], ...]
    lists = (settings.domains, settings.languages, settings.tool_mixes, settings.scenarios)
    lists += (settings.channels,)
    if any(
        len(names) > 1
        for names in (*lists, settings.agent_llm, settings.agent, settings.user, settings.user_llm)
    ):
        raise InputError("`run` takes one cell and one agent. For several, use `sweep`.")
    return settings, folder / "results.json"


def _as_duplex(run: RunSettings) -> RunSettings:
    """Return the run with tau2's flags for a voice agent turned into ours."""
    if run.audio_native_provider != "openai":
        raise InputError(
            f"--audio-native-provider {run.audio_native_provider} is not supported: only OpenAI's "
            "Realtime protocol is spoken. Serve the model through a gateway that speaks it, and "
            "give its address with --agent-api-base."
        )
    model = run.audio_native_model
    effort = {"reasoning_effort": run.reasoning_effort} if run.reasoning_effort else {}
    ours = {
        "channels": (DUPLEX,),
        "agent_llm": model if "/" in model else f"openai/{model}",
        "agent_llm_args": run.agent_llm_args | effort,
    }
    return run.model_copy(update=ours)


def _edition(run: RunSettings) -> str:
    """What the sweep will be played under, which decides the defaults."""
    edition: str | None = run.edition
    if run.save_to and not edition:
        store = run.store or simulations_folder() / run.save_to / RUN_STORE
        edition = begun_edition(store, run.save_to)
    if run.data and not edition:
        edition = locate_pack(run.data, fetch=False).edition.name
    return edition or SEATAU.name


def _default_name(run: RunSettings, edition: str) -> str:
    agent_llm, user_llm = (model.rpartition("/")[2] for model in (run.agent_llm, run.user_llm))
    if edition == TAU2.name:
        now, words = "%Y%m%d_%H%M%S", [run.agent, agent_llm, run.user, user_llm]
    else:
        now, words = "%Y-%m-%d-%H-%M-%S", [run.lang_id or ENGLISH, agent_llm, user_llm]
    return "_".join([time.strftime(now), *map(safe_word, [run.domain, *words])])


def _split(run: RunSettings) -> str:
    """tau2's task sets `telecom_small` and `telecom_full` are splits of telecom's own tasks."""
    owner = normalised(run.domain).removesuffix("_workflow")
    chosen = normalised(run.task_set_name or owner).removesuffix("_workflow")
    if chosen == owner:
        return run.task_split_name
    if not chosen.startswith(f"{owner}_"):
        raise InputError(
            f"--task-set-name {run.task_set_name} is not supported: {run.domain} runs its own "
            "tasks. Choose among them with --task-split-name."
        )
    split = chosen.removeprefix(f"{owner}_")
    if normalised(run.task_split_name) not in ("base", split):
        raise InputError(f"--task-set-name {run.task_set_name} is a split, and takes no other.")
    return split


def _matrix(run: RunSettings) -> dict[str, object]:
    language, mix = (run.lang_id or ENGLISH).lower(), run.tool_mix_config
    language = ENGLISH if language == "english" else language
    components, presets = expand_components(run.lang_components), standard().scenarios
    if scenario := normalised(run.seatau_scenario or ""):
        if scenario == MIX_SCENARIO and not mix:
            raise InputError(f"The scenario {MIX_SCENARIO} needs --tool-mix-config.")
        scenario = "l2_tools" if scenario == MIX_SCENARIO else scenario
        if scenario == "l2_tools" and components == {"tools"} and not mix:
            components = frozenset()  # what the scenario does with a language and no mix
        preset = presets.get(scenario, components)  # a pack may have scenarios of its own
        if components and components != preset:
            raise InputError(
                f"The scenario {scenario} has the components {' '.join(sorted(preset)) or 'none'}. "
                "Leave out --lang-components, or --seatau-scenario."
            )
        if preset and language == ENGLISH and not mix:
            wanted = "--tool-mix-config or --lang-id" if "tool_mix" in preset else "--lang-id"
            raise InputError(f"The scenario {scenario} needs {wanted}, such as --lang-id th.")
        components = preset
    else:
        if run.lang_id and not components:
            components = expand_components(["all"])
        if "tool_mix" in components and not mix:
            raise InputError("The component tool_mix needs --tool-mix-config.")
        scenario = nearest_scenario(components, language)
    if mix and "tool_mix" not in components:
        raise InputError("--tool-mix-config needs the scenario l2_tools or the component tool_mix.")
    if mix and components != {"tool_mix"} and language != ENGLISH:
        raise InputError("--tool-mix-config with other components in --lang-id is not supported.")
    return {
        "scenarios": scenario,
        "languages": ENGLISH if mix else language,
        "tool_mixes": mix or (),
        "lang_components": () if components == presets.get(scenario) else sorted(components),
    }


def adopt_results(settings: SweepSettings, path: Path) -> None:
    """Make what the file has finished part of the sweep."""
    if not path.exists():
        return
    plan = plan_sweep(settings)
    with find_results(path) as files:
        run = read_run(files[0], Hints(label=plan.episodes[0].agent_label))
    run.simulations = {slot: one for slot, one in run.simulations.items() if not has_failed(one)}
    plans = {(episode.task_id, episode.trial): episode for episode in plan.episodes}
    differences = _differences(run, plan)
    if others := [task for task, trial in run.simulations if (task, trial) not in plans]:
        differences.append(f"it has other trials of the {name_some('task', sorted(set(others)))}")
    cell, played = plan.conditions[0].cell, {task for task, _ in run.simulations}
    if not differences and (changed := [t for t in played if _differ(run.tasks[t], cell.task(t))]):
        differences.append(f"the pack has another text for the {name_some('task', changed)}")
    if differences:
        raise _refusal(path, "; ".join(differences))
    with Store(settings.store, create=True) as store, Claim(store, settings.name):
        stored = episodes_by_slot(store, settings.name, run)
        redone = {slot for slot, episode in stored.items() if episode.redone}
        run.simulations = {s: one for s, one in run.simulations.items() if s not in redone}
        if not fits(stored, run):
            raise _refusal(path, f"{store.path} has other conversations under its name")
        register(store, plan)
        store.write(list(new_rows(store, run, plans, stored)))


def _differences(run: ImportedRun, plan: Plan) -> list[str]:
    if not run.simulations:
        return []
    settings, first, info = plan.settings, plan.episodes[0], run.info
    compared = {
        "--edition": (run.edition, plan.pack.edition.name),
        "cell": (run.cell, first.cell),
        "--lang-components": (sorted(run.components), sorted(plan.conditions[0].cell.components)),
        "--retrieval-config": (run.retrieval, retrieval_of(plan.cells.values())),
        "--agent": (run.agent_strategy, first.agent_strategy),
        "--agent-llm": (run.agent_llm, first.agent_llm),
        "--agent-llm-args": (info.agent_info.llm_args, plan.conditions[0].agent.route.args),
        "--user": (run.user.user_strategy, first.user_strategy),
        "--user-llm": (run.user.user_llm, first.user_llm),
        "persona": (run.user.persona, first.persona),
        "channel": (run.user.channel, first.channel),
        "--user-llm-args": (
            info.user_info.llm_args,
            first.user_llm and plan.roles.users[first.user_llm].args,
        ),
        "--max-steps": (info.max_steps, settings.max_steps),
        "--max-errors": (info.max_errors, settings.max_errors),
        "--seed": (info.seed, settings.seed),
        "protocol": (run.protocol, plan.conditions[0].cell.repairs.name),
    }
    if first.channel == DUPLEX:  # tau2's calls have other voices and prompts
        del compared["--max-steps"]
        player = OURS if info.seatau_harness else "tau2"
        compared["what played its calls"] = player, OURS
        played = timing_in(info)
        now = settings.model_dump(include=set(played))
        compared |= {f"--{key.replace('_', '-')}": (played[key], now[key]) for key in played}
    return [f"{name} was {was}, now {now}" for name, (was, now) in compared.items() if was != now]


def _differ(theirs: Task, ours: Task) -> bool:
    """Bookkeeping aside, which tau2 fills out with defaults of its own."""
    return theirs.model_dump(exclude={"issues"}) != ours.model_dump(exclude={"issues"})


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} cannot be resumed: {cause}. It was left as it is. Give the same settings, or "
        "another --save-to."
    )


def write_results(plan: Plan, path: Path) -> int:
    planned = {episode.episode_id for episode in plan.episodes}
    with Store(plan.settings.store) as store:
        episodes = [
            e for e in Results(store).episodes(plan.settings.name) if e.plan.episode_id in planned
        ]
        return write_run(store, episodes, path)
