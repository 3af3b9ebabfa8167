"""The settings file that runs a stored sweep again, on anyone's machine.

A sweep's stored settings are only those of its latest run. So the contestants come from its
record, and the matrix from its episodes: one product of cells, tasks and trials where that is
exact, and otherwise several `[[parts]]`.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import tomlkit

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import normalised, task_order
from seatau_harness.common.secrets import without_secrets
from seatau_harness.common.user_profile import PLAIN, TEXT, USUAL_STRATEGY
from seatau_harness.domains.domain import is_built_in
from seatau_harness.localization.cells.matrix import default_domains
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.settings.calls import CallSettings
from seatau_harness.settings.duplex import DuplexSettings
from seatau_harness.settings.parts import Part
from seatau_harness.settings.speech import SpeechSettings
from seatau_harness.store.values import Sweep, digest_of

# How and where one run was made, which changes no score.
_LEFT_OUT = {
    *CallSettings.model_fields.keys() - {"transport"},
    *("store", "data", "lid_model", "workers", "only", "shard", "defer_judge", "report", "dry_run"),
    *("race", "race_margin"),
    *("agents", "agent", "agent_llm", "agent_llm_args", "label", "revision", "parts"),
    *("users", "user_llm", "user_llm_args"),
    *DuplexSettings.model_fields,
    *SpeechSettings.model_fields.keys() - {"channels"},
}
# Parts that differ in one of these alone are joined into one.
_AXES = (
    ("contestants",),
    ("user",),
    ("personas",),
    ("channels",),
    ("user_llm",),
    ("languages", "tool_mixes"),
    ("domains",),
)


def rerun_file(
    sweep: Sweep, episodes: Sequence[StoredEpisode] = (), *, is_whole: bool = True
) -> str:
    """For these episodes, which are all of the sweep's unless `is_whole` is false.

    Empty for imported results, which have no settings of ours.
    """
    if sweep.is_imported:
        return ""
    settings = {key: value for key, value in sweep.settings.items() if key not in _LEFT_OUT}
    settings |= {"name": sweep.name, "edition": sweep.edition}
    settings.pop("sound_scoring", None)
    if not sweep.has_sound_scoring and not all(map(is_built_in, {one.domain for one in episodes})):
        settings["sound_scoring"] = False
    if sweep.settings.get("data") == "starter":
        settings["data"] = "starter"
    if sweep.judge:
        settings |= {"judge_llm": sweep.judge["model"], "judge_llm_args": sweep.judge["args"]}
    settings |= _speech_settings(sweep) | sweep.calls
    labels = {one.agent_label for one in episodes} or set(sweep.contestants)
    agents = [{"label": label} | who for label, who in sweep.contestants.items() if label in labels]
    tables = {"agents": agents}
    models = {one.user_llm for one in episodes} & sweep.users.keys() or sweep.users.keys()
    users = {model: args for model, args in sweep.users.items() if model in models}
    if episodes:
        settings = {key: value for key, value in settings.items() if key not in Part.model_fields}
        parts = _parts(sweep.settings if is_whole else {}, episodes)
        for part in parts:  # which need not say what goes without saying
            if set(part["user_llm"]) >= users.keys():
                part["user_llm"] = []
            if part["personas"] == [PLAIN]:
                del part["personas"]
            if part["channels"] == [TEXT]:
                del part["channels"]
        if len(parts) == 1:
            settings |= {key: value for key, value in parts[0].items() if key != "contestants"}
        else:
            tables["parts"] = parts
    if len(alike := list({digest_of(args): args for args in users.values()}.values())) == 1:
        named = list(users) if len(users) > 1 else next(iter(users))
        settings |= {"user_llm": named, "user_llm_args": alike[0]}
    elif users:
        tables["users"] = [{"model": model, "args": args} for model, args in users.items()]
    listed = {name: list(map(_for_toml, rows)) for name, rows in tables.items()}
    return tomlkit.dumps(_for_toml(settings) | listed)


def _speech_settings(sweep: Sweep) -> Json:
    settings: Json = {}
    for language, voice in sweep.speech.items():
        for name in voice.keys() & SpeechSettings.model_fields.keys():
            if name.endswith(("_model", "_voice")):
                settings.setdefault(name, []).append(f"{language}={voice[name]}")
            else:
                settings[name] = voice[name]
    return dict(sorted(settings.items()))


def _parts(latest: Json, episodes: Sequence[StoredEpisode]) -> list[Json]:
    plans = [one.plan for one in episodes]
    usual_split = str(episodes[0].sweep.settings.get("task_split_name", "base")).lower()
    played: dict[tuple[str, str | None], set[str]] = defaultdict(set)
    for plan in plans:
        played[plan.domain, plan.split].add(plan.task_id)
    stored = sorted({domain for domain, _ in played})
    domains = latest.get("domains") or default_domains(stored)
    latest = latest and latest | {"domains": domains}
    parts = []
    for ((cell, label, user), split), own in grouped(plans, lambda e: (e.run, e.split)).items():
        by_task = grouped(own, lambda one: one.task_id)
        trials = {task: 1 + max(one.trial for one in some) for task, some in by_task.items()}
        for count, tasks in grouped(trials, trials.__getitem__).items():
            chosen: Json = {"task_ids": sorted(tasks, key=task_order)}
            is_all = len(tasks) == len(played[cell.domain, split])
            if is_all and split in (None, usual_split) and _chose(latest, cell.domain, len(tasks)):
                chosen = {"num_tasks": latest.get("num_tasks")}
            who = {
                "contestants": [label],
                "user": [user.user_strategy or USUAL_STRATEGY],
                "personas": [user.persona],
                "channels": [user.channel],
                "user_llm": [user.user_llm] if user.user_llm else list(episodes[0].sweep.users),
            }
            how = {"task_split_name": split or usual_split, "num_trials": count}
            parts.append(_matrix(cell) | who | how | chosen)
    for axis in _AXES:
        parts = _joined(parts, axis)
    return _across_scenarios(parts)


def _chose(latest: Json, domain: str, tasks: int) -> bool:
    """Whether the latest run's `num_tasks` is known to give just the tasks that are stored."""
    if not latest or latest.get("task_ids") or latest.get("parts") or latest.get("sample"):
        return False
    domains = [normalised(name) for name in latest["domains"]]
    return normalised(domain) in domains and tasks <= (latest.get("num_tasks") or tasks)


def _matrix(cell: CellId) -> Json:
    return {
        "scenarios": [cell.scenario],
        "domains": [cell.domain],
        "languages": [] if cell.is_baseline or cell.tool_mix else [cell.language],
        "tool_mixes": [cell.tool_mix] if cell.tool_mix else [],
    }


def _joined(parts: list[Json], names: Sequence[str]) -> list[Json]:
    alike = grouped(parts, lambda part: _key(part, without=names))
    return [
        some[0] | {name: list(dict.fromkeys(v for p in some for v in p[name])) for name in names}
        for some in alike.values()
    ]


def _across_scenarios(parts: list[Json]) -> list[Json]:
    """`english` ignores the languages, and only `l2_tools` takes the mixes."""
    joined: list[Json] = []
    varying = ("scenarios", "languages", "tool_mixes")
    for part in sorted(parts, key=lambda part: part["scenarios"] == ["english"]):
        is_english = part["scenarios"] == ["english"]
        for other in joined:
            has_one_mix = not (part["tool_mixes"] and other["tool_mixes"])
            is_like = is_english or (
                set(part["languages"]) == set(other["languages"]) and has_one_mix
            )
            if is_like and _key(part, without=varying) == _key(other, without=varying):
                first, second = (part, other) if is_english else (other, part)
                other["scenarios"] = first["scenarios"] + second["scenarios"]
                other["tool_mixes"] = other["tool_mixes"] + part["tool_mixes"]
                break
        else:
            joined.append(part)
    # No languages would mean all of them.
    return [part | {"languages": part["languages"] or [ENGLISH]} for part in joined]


def _key(part: Json, without: Sequence[str]) -> str:
    kept = {name: value for name, value in part.items() if name not in without}
    return json.dumps({k: sorted(v) if isinstance(v, list) else v for k, v in kept.items()})


def _for_toml(values: Json) -> dict[str, Any]:
    """TOML has no null, so arguments, which may hold one, are written as JSON."""
    return {
        key: json.dumps(value) if isinstance(value, dict) else value
        for key, value in without_secrets(values).items()
        if value not in (None, [], {})
    }
