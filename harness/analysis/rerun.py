"""The settings file that runs a stored sweep again, on anyone's machine."""

import json
from typing import Any

import tomlkit

from seatau_harness.common.jsontext import Json
from seatau_harness.settings.calls import CallSettings
from seatau_harness.store.records import Sweep

# How and where one run was made, which changes no score. Contestants are listed apart, as the
# stored settings name only the latest run's.
_LEFT_OUT = {
    *CallSettings.model_fields.keys() - {"transport"},
    *("store", "data", "lid_model", "workers", "only", "shard", "defer_judge", "report", "dry_run"),
    *("agents", "agent", "agent_llm", "agent_llm_args"),
}


def rerun_file(sweep: Sweep) -> str:
    """Empty for imported results, which have no settings of ours."""
    if sweep.is_imported:
        return ""
    settings = {key: value for key, value in sweep.settings.items() if key not in _LEFT_OUT}
    if sweep.settings.get("data") == "starter":
        settings["data"] = "starter"
    agents = [_for_toml({"label": label} | who) for label, who in sweep.contestants.items()]
    return tomlkit.dumps(_for_toml(settings) | {"agents": agents})


def _for_toml(values: Json) -> dict[str, Any]:
    """TOML has no null, so arguments, which may hold one, are written as JSON."""
    return {
        key: json.dumps(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if value not in (None, [], {})
    }
