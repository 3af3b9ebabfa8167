"""Who gave a sweep's verdicts. A judge is a model with its arguments, and a sweep has one."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable

from sqlmodel import col

from seatau_harness.common.jsontext import Json, decode
from seatau_harness.metrics.score import Score
from seatau_harness.store.connection import StoreError
from seatau_harness.store.records import UNKNOWN, Sweep
from seatau_harness.store.schema import Episodes, Scores
from seatau_harness.store.store import Store, of_sweep


def judges(store: Store, sweep: Sweep) -> dict[str, str]:
    """The judge of each judged episode, by its id. Arguments are named where they alone differ."""
    found = judged_by(store, sweep)
    distinct = _distinct(found.values())
    times_named = Counter(judge["model"] for judge in distinct)

    def name(judge: Json) -> str:
        model = "the file's own judge" if judge["model"] == UNKNOWN else str(judge["model"])
        is_ambiguous = times_named[judge["model"]] > 1
        return f"{model} {json.dumps(judge['args'], sort_keys=True)}" if is_ambiguous else model

    names = [name(judge) for judge in distinct]
    return {key: names[distinct.index(judge)] for key, judge in found.items()}


def judge_of(store: Store, sweep: Sweep) -> Json:
    """The judge that gave all the verdicts, or else the one on record.

    They differ only in a sweep that was scored again while in store format 1.
    """
    match _distinct(judged_by(store, sweep).values()):
        case [only] if not sweep.is_imported:
            return only
    return sweep.judge


def judged_by(store: Store, sweep: Sweep) -> dict[str, Json]:
    columns = Episodes.episode_id, Scores.judge_llm, Scores.body
    judged = col(Scores.judge_llm).is_not(None) & col(Scores.reward).is_not(None)
    found = {}
    for episode_id, model, body in store.read(of_sweep(sweep.name, *columns).where(judged)):
        try:
            args = _noted_args(body)
        except (zlib.error, ValueError):
            raise StoreError(
                f"The store {store.path} is damaged: {episode_id} in scores."
            ) from None
        found[episode_id] = {
            "model": model,
            "args": sweep.judge.get("args") if args is None else args,
        }
    return found


def _noted_args(body: bytes) -> Json | None:
    text = zlib.decompress(body)
    return Score(decode(text)[0]).rescored.judge_llm_args if b"judge_llm_args" in text else None


def _distinct(found: Iterable[Json]) -> list[Json]:
    distinct: list[Json] = []
    for judge in found:
        if judge not in distinct:
            distinct.append(judge)
    return distinct
