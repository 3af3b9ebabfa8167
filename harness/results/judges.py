"""Who gave a sweep's verdicts. A judge is a model with its arguments, and a sweep has one.

Leaving the assertions out counts as a judge of its own.
"""

import json
from collections import Counter

from seatau_harness.common.jsontext import Json
from seatau_harness.results.facts import LEFT_OUT
from seatau_harness.results.reader import Results
from seatau_harness.store.values import UNKNOWN, Sweep

_JUDGE = "f.judge_llm, f.judge_args"
NO_JUDGE = {"model": "none, with --no-nl-assertions", "args": None}
_IS_JUDGED = "coalesce(f.judge_llm, f.judge_args) IS NOT NULL AND f.reward IS NOT NULL"


def judge_counts(results: Results, sweep: Sweep) -> Counter[str]:
    """Return how many episodes each judge has judged, by its name."""
    judged = [
        one for one in results.tallies(sweep) if (one.judge_llm or one.judge_args) and one.scored
    ]
    stored = [(str(one.judge_llm), one.judge_args) for one in judged]
    names, counts = _names(sweep, list(dict.fromkeys(stored))), Counter[str]()
    for judge, tally in zip(stored, judged, strict=True):
        counts[names[judge]] += tally.scored
    return counts


def judges(results: Results, sweep: Sweep) -> dict[str, str]:
    """Return the name of each judged episode's judge, by its id, whatever the filters."""
    rows = results.whole().select(sweep, f"e.episode_id, {_JUDGE}", _IS_JUDGED)
    names = _names(sweep, list({row[1:] for row in rows}))
    return {key: names[model, args] for key, model, args in rows}


def judged_by(results: Results, sweep: Sweep) -> dict[str, Json]:
    """Return the model and the arguments of each judged episode's judge, by its id."""
    rows = results.select(sweep, f"e.episode_id, {_JUDGE}", _IS_JUDGED)
    return {key: _judge(sweep, model, args) for key, model, args in rows}


def _judge(sweep: Sweep, model: str, args: str | None) -> Json:
    if args == LEFT_OUT:
        return NO_JUDGE
    return {"model": model, "args": sweep.judge.get("args") if args is None else json.loads(args)}


def _names(sweep: Sweep, stored: list[tuple[str, str | None]]) -> dict[tuple[str, str | None], str]:
    """A name has the judge's arguments where they alone tell it from another."""
    found = [_judge(sweep, *one) for one in stored]

    def name(judge: Json) -> str:
        model = "the file's own judge" if judge["model"] == UNKNOWN else str(judge["model"])
        if not any(one["model"] == judge["model"] and one != judge for one in found):
            return model
        return f"{model} {json.dumps(found[found.index(judge)]['args'], sort_keys=True)}"

    return dict(zip(stored, map(name, found), strict=True))
