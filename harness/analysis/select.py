"""Choosing stored episodes. A value that no episode could have is an error, not an empty list."""

from seatau_harness.results.reader import Results
from seatau_harness.settings.episodes import Filters


def chosen_ids(filters: Filters) -> set[str] | None:
    if not filters.narrows:
        return None
    with Results(filters.store, filters) as results:
        results.require_match()
        return {one.episode_id for sweep in results.sweeps() for one in results.episodes(sweep)}
