"""Why a filter can match nothing: the results lack what it asks about."""

from seatau_harness.results.filter import IS_BASELINE
from seatau_harness.results.reader import Results
from seatau_harness.settings.episodes import Filters

UNANSWERABLE = {
    "tags": "No episode has been reviewed, so none has a tag: see `review`.",
    "drifted": "No turn has a language label: `score --stage languages` adds them.",
    "regressed": "No second language has a cell in the source language to be compared with.",
}
_NEEDS = {  # each has to hold of some episode
    "tags": ["e.episode_id IN (SELECT episode_id FROM reviews)"],
    "drifted": ["f.lid_model IS NOT NULL"],
    "regressed": [IS_BASELINE, f"NOT {IS_BASELINE}"],
}


def no_match(results: Results, filters: Filters) -> str:
    """Say that no episode matches, with the reason if the filters could not have found one."""
    whole = results.whole()

    def holds(where: str) -> bool:
        return any(whole.select(sweep, "1", where, "LIMIT 1") for sweep in whole.sweeps())

    given = (name for name in _NEEDS if getattr(filters, name))
    reasons = [UNANSWERABLE[name] for name in given if not all(map(holds, _NEEDS[name]))]
    return " ".join(["No episode matches.", *reasons])
