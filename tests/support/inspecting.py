"""Small stored sweeps to show, score and review."""

import json

from seatau_harness.results.reader import Results
from seatau_harness.store.store import Store
from support.server import completion, verdicts

SCRIPTED = ["--user-llm", "scripted/gold", "--judge-llm", "scripted/gold"]
JUDGED_TASKS = ("1", "2", "6")  # of the starter pack's retail


def sweep(cli, *flags, agent="scripted/gold", data="starter", cell=("english", "retail", "th")):
    """Into seatau.db. Later flags beat the scripted user and judge."""
    scenario, domain, language = cell
    matrix = ["--scenarios", scenario, "--domains", domain, "--languages", language]
    return cli(
        "sweep", "--data", data, *matrix, "--agent-llm", agent, *SCRIPTED, "--no-report", *flags
    )


def through(provider):
    return ["--api-base", provider.url, "--no-preflight", "--max-retries", 0]


def judging(met):
    return lambda call: completion(json.dumps({"results": verdicts(call, met)}))


def episodes(name="default"):
    """By task id."""
    with Store("seatau.db") as store:
        return {episode.plan.task_id: episode for episode in Results(store).episodes(name)}


def rewards(name="default"):
    return {task_id: episode.reward for task_id, episode in episodes(name).items()}


def rows(table, path="seatau.db"):
    with Store(path) as store:
        return sorted(store.query(f"SELECT * FROM {table}"))


def stored(what, task_id):
    """`what` is a part of the episode that is read only when asked for."""
    with Store("seatau.db") as store:
        return next(
            getattr(e, what) for e in Results(store).episodes("default") if e.task_id == task_id
        )


def flowing(output):
    """Output without its wrapping and alignment."""
    return " ".join(output.split())
