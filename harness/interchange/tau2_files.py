"""Writing tau2's `results.json`: one for each cell, contestant and user strategy of a sweep.

An imported run gets its own settings and fields back. An episode that is failed or unscored is an
`infrastructure_error`, and one that is pending is left out, as in a run that tau2 has not finished.
"""

import json
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from seatau_harness.common.atomic import replacing
from seatau_harness.common.files import for_system
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import task_order
from seatau_harness.common.user_profile import DUPLEX, PLAIN, TEXT, USUAL_STRATEGY, UserProfile
from seatau_harness.domains.banking import BANKING
from seatau_harness.domains.banking.retrieval.policy import TASK_SPECIFIC
from seatau_harness.domains.tasks import absent_task
from seatau_harness.interchange.tau2_cells import MIX_FOLDERS, standard
from seatau_harness.interchange.tau2_secrets import without_keys
from seatau_harness.interchange.tau2_shapes import OURS, REVIEW_KEYS, USER_NAMES
from seatau_harness.interchange.tau2_simulation import local_time, simulation_of
from seatau_harness.interchange.tau2_ticks import as_voice_run
from seatau_harness.localization.cells.tool_mix import ONE_LANGUAGE
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.editions import TAU2, UPSTREAM_2
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.store.schema import Documents, Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import UNKNOWN, digest_of

LONGEST_WORD = 50
_INDEXED = ("id", "task_id", "trial", "termination_reason", "agent_cost", "duration")
_UNSAID = (USUAL_STRATEGY, PLAIN, TEXT)  # a folder keeps its name when another persona joins


def write_runs(results: Results, folder: Path) -> Iterator[tuple[Path, int]]:
    """Yields each file when it is in place, with its number of simulations."""
    taken: set[str] = set()
    for sweep in results.sweeps():
        episodes = results.episodes(sweep)
        runs = grouped(episodes, lambda episode: (episode.plan.run, episode.plan.split))
        splits = Counter(run for run, _ in runs)
        users = {user for (_, _, user), _ in runs}
        for key in sorted(runs, key=str):
            (run, split), name = key, _folder_name(runs[key][0].plan, users)
            if split and splits[run] > 1:
                name += f"_{safe_word(split)}"
            if name.lower() in taken:  # names that differ only in what a folder's cannot hold
                name += f"_{digest_of([sweep.name, str(run)])}"
            taken.add(name.lower())
            path = folder / "simulations" / for_system(name) / "results.json"
            yield path, write_run(results.store, runs[key], path)


def write_run(
    store: Store, episodes: Sequence[StoredEpisode], path: Path, *, copies_reviews: bool = True
) -> int:
    """With reviews, `results_reviewed.json` is written too: tau2's tag tools look for it."""
    played = [episode for episode in episodes if episode.status != "pending"]
    head = _head(store, episodes)
    places = {task["id"]: place for place, task in enumerate(head["tasks"])}
    head["tasks"] = [t for t in head["tasks"] if t != absent_task(t["id"]).model_dump()]
    played.sort(key=lambda episode: (episode.plan.trial, places[episode.plan.task_id]))
    if episodes[0].channel == DUPLEX:
        _write_calls(head, played, path)
        return len(played)
    is_reviewed = False
    with replacing(path) as file:
        file.write(_indented(head).removesuffix(b"\n}") + b',\n  "simulations": [')
        for number, episode in enumerate(played):
            simulation = simulation_of(episode)
            is_reviewed |= any(map(simulation.get, REVIEW_KEYS.values()))
            text = (b",\n" if number else b"\n") + _indented(simulation)
            file.write(text.replace(b"\n", b"\n    "))
        file.write(b"\n  ]\n}\n")
    if is_reviewed and copies_reviews:
        with path.open("rb") as file, replacing(path.with_stem("results_reviewed")) as copy:
            shutil.copyfileobj(file, copy)
    return len(played)


def _write_calls(head: Json, episodes: Sequence[StoredEpisode], path: Path) -> None:
    """Write a voice run as tau2 does: an index, and a file for each call in a folder beside it."""
    folder, index = path.with_name("simulations"), dict[str, Json]()
    for episode in episodes:
        simulation = simulation_of(episode)
        if simulation["id"] in index or simulation["id"] != safe_word(simulation["id"]):
            simulation["id"] = episode.episode_id  # it names a file
        with replacing(folder / f"{simulation['id']}.json") as file:
            file.write(_indented(simulation))
        reward = (simulation["reward_info"] or {}).get("reward")
        index[simulation["id"]] = {key: simulation.get(key) for key in _INDEXED} | {
            "reward": reward
        }
    outdated = _indexed_in(path) - index.keys()
    with replacing(path) as file:
        file.write(_indented(head | {"simulation_index": list(index.values())}))
    for stale in folder.glob("*.json"):
        if stale.stem in outdated:
            stale.unlink()


def _indexed_in(path: Path) -> set[str]:
    """Return the calls that an earlier export to this place wrote."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return {entry["id"] for entry in orjson.loads(path.read_bytes())["simulation_index"]}
    return set()


def _indented(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_INDENT_2)
    except TypeError:  # a huge number, or a lone surrogate, which tau2's loader refuses
        return json.dumps(value, indent=2, ensure_ascii=False).encode(errors="replace")


def _folder_name(plan: Planned, users: set[UserProfile]) -> str:
    """The benchmark's summary learns the language of an `l2_tools` run from this name alone."""
    mix, variant = plan.tool_mix, plan.language
    if mix:
        variant = MIX_FOLDERS.get(mix) or mix + "_tools" * mix.startswith(ONE_LANGUAGE)
    elif plan.scenario == "l2_tools":
        variant += "_tools"
    marks = [mark for mark in plan.user.marks(users).values() if mark not in _UNSAID]
    user = ["-".join([*marks, "user"])] if marks else []
    words = [plan.sweep, plan.domain, variant, plan.agent_label, *user]
    return f"{safe_word(plan.scenario)}/{'_'.join(map(safe_word, words))}"


def safe_word(text: str) -> str:
    """Part of a folder's name on any file system."""
    cut = re.sub(r"[^\w.+@-]+", "-", text).encode()[-LONGEST_WORD:].decode(errors="ignore")
    return cut.strip(".-") or "_"


def _head(store: Store, episodes: Sequence[StoredEpisode]) -> Json:
    sweep, plans = episodes[0].sweep, [episode.plan for episode in episodes]
    originals = filter(None, (episode.original for episode in episodes))
    original = next(originals, None) if sweep.is_imported else None
    imported = store.body(Documents, original["run"]) if original else {}
    digests = {plan.task_id: plan.task_digest for plan in plans}
    order = [task_id for task_id in imported.get("task_ids", ()) if task_id in digests]
    order += sorted(digests.keys() - order, key=task_order)
    info = _info(episodes[0])
    if plans[0].domain == BANKING.name:
        info |= sweep.retrieval
        if sweep.retrieval.get("retrieval_config") == "golden_retrieval":
            info["environment_info"]["policy"] = TASK_SPECIFIC
    if plans[0].channel == DUPLEX and not sweep.is_imported:
        info = as_voice_run(info, sweep.calls)
    theirs = {key: value for key, value in imported.get("info", {}).items() if value is not None}
    if sweep.origin == "tau2":
        info |= theirs | {OURS: info[OURS]}
    info["num_trials"] = 1 + max(plan.trial for plan in plans)
    started = min(filter(None, (episode.started_at for episode in episodes)), default=None)
    return {
        "timestamp": imported.get("timestamp") or local_time(started),
        "info": without_keys(info, []),  # a store of format 1 may hold one
        "tasks": [store.body(Documents, digests[task_id]) for task_id in order],
    }


def _info(episode: StoredEpisode) -> Json:
    plan, sweep, context = episode.plan, episode.sweep, episode.context
    conditions = sweep.conditions
    is_preset = standard().scenarios.get(plan.scenario) == frozenset(context.components)
    is_translated = "tasks" in context.components
    root = layout.domain_file(plan.domain, "", plan.language if is_translated else None)
    scenario = {
        "experiment_name": plan.scenario,
        "run_language": plan.language,
        "asset_mode": "translated" if is_translated else "original",
        "artifact_root": f"data/{root}".rstrip("/"),
        "tool_mix_config": plan.tool_mix,
    }
    of_seatau = {
        "lang_id": plan.language,
        "lang_components": context.components,
        "seatau_info": scenario if is_preset else None,
    }
    is_upstream = sweep.edition == UPSTREAM_2 or (
        sweep.edition == TAU2.name and not context.components
    )
    return {
        "git_commit": UNKNOWN,
        "num_trials": 1,
        "max_steps": conditions.get("max_steps") or 0,
        "max_errors": conditions.get("max_errors") or 0,
        "user_info": {
            "implementation": USER_NAMES.get(plan.user_strategy, plan.user_strategy),
            "llm": plan.user_llm,
            "llm_args": sweep.users.get(plan.user_llm or ""),
            "global_simulation_guidelines": context.user_guidelines,
        },
        "agent_info": {
            "implementation": plan.agent_strategy,
            "llm": plan.agent_llm,
            "llm_args": sweep.contestants.get(plan.agent_label, {}).get("args"),
        },
        "environment_info": {"domain_name": plan.domain, "policy": context.policy},
        "seed": conditions.get("seed"),
        **({} if is_upstream else of_seatau),
        OURS: {
            "cell": list(plan.cell),
            "components": context.components,
            "origin": "tau2" if sweep.origin == "sweep" else sweep.origin,
            "edition": sweep.edition,
            "agent_label": plan.agent_label,
            "language_name": sweep.languages.get(plan.language, plan.language),
            "protocol": sweep.protocol,
            "agent_labels": context.agent_labels,
            "user_labels": context.user_labels,
            "persona": plan.persona,
            "channel": plan.channel,
        },
    }
