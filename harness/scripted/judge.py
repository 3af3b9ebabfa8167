"""The scripted judge, which cannot read an assertion.

`gold` finds all of them met and `idle` none. `fallible` goes by whether the agent told the user
the task's facts, and now and then errs.
"""

import json

from seatau_harness.metrics.rewards.judge import JudgeSubject
from seatau_harness.scripted.acting import all_told, dice

ERROR_RATE = 0.04


def verdicts(model: str, subject: JudgeSubject, seed: int) -> str:
    luck = dice(subject.cell, subject.task, "judge", seed)
    told = all_told(subject.task, subject.messages)
    results = [
        {
            "expectedOutcome": assertion,
            "reasoning": f"A simulated verdict, by scripted/{model}.",
            "metExpectation": told != (luck.random() < ERROR_RATE)
            if model == "fallible"
            else model == "gold",
        }
        for assertion in subject.assertions
    ]
    return json.dumps({"results": results}, ensure_ascii=False)
