"""What people who come from tau2 type, and where it leads here."""

import sys
from pathlib import Path
from typing import Any

from seatau_harness.common.errors import InputError

EQUIVALENTS = {
    "view": "`show` prints an episode and its checks, and `report` writes a page to browse them in",
    "evaluate-trajs": "`import` reads result files into a store, and `score` scores them again",
    "submit": "`export --format submission` writes the folder for the leaderboard",
    "convert-results": "`import` reads both formats, and `export --format tau2` writes one file",
    "check-data": "`data check` does that",
    "domain": "`data check` lists a pack's domains, whose policies and tasks are plain files in it",
    "leaderboard": "`compare` sets a sweep against another, or against SEATauBench's paper",
    "worker": "`run --workers N` starts its own workers, and `sweep --ray` uses a cluster",
    "intro": "`sweep demo` shows what the harness does",
    "start": "there is no server to start",
}


def refuse_their_command(name: str) -> None:
    if equivalent := EQUIVALENTS.get(name):
        raise InputError(f"`{name}` is a command of tau2. Here, {equivalent}.")


def with_store_of_run(command: str, options: Any) -> Any:
    """Each `run` has a store of its own. `show` takes the latest, and other readers name it."""
    from seatau_harness.common.text import printable
    from seatau_harness.settings.base import ReadSettings

    if not isinstance(options, ReadSettings):
        return options
    if "store" in options.model_fields_set or options.store.exists():
        return options
    from seatau_harness.settings.run import RUN_STORE, simulations_folder

    if options.store != Path(RUN_STORE):
        return options
    if not (stores := list(simulations_folder().glob(f"*/{RUN_STORE}"))):
        return options
    latest = max(stores, key=lambda path: path.stat().st_mtime)
    if command != "show":
        raise InputError(
            f"There is no store at {options.store}. Each `run` has its own: the latest is "
            f"`--store {latest}`. `import {simulations_folder()}` gathers all of them into one."
        )
    print(printable(f"From the latest run: --store {latest}"), file=sys.stderr)
    return options.model_copy(update={"store": latest})
