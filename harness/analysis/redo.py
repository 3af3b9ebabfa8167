"""Choosing the episodes that `redo` sets aside, and saying what that means."""

from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.wording import counted, dollars
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.reader import Results
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.claims import refuse_running
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import total_cost
from seatau_harness.studies.attempts import begun

# The filters that could have been given before anything was played. All others look at outcomes.
BY_DESIGN = {
    *("store", "name", "episodes", "cells", "scenarios", "domains", "languages", "tool_mixes"),
    *("task_ids", "trials", "contestants", "user_llm", "user", "personas", "channels", "limit"),
}


class Redo(NamedTuple):
    episodes: list[Planned]
    is_by_outcome: bool
    lines: list[str]


def plan_redo(store: Store, filters: Filters) -> Redo:
    if not filters.name and not filters.narrows:
        raise InputError(
            "Say which episodes to redo: with --name, filters such as --failed, or ids."
        )
    episodes: list[StoredEpisode] = []
    lines = []
    results = Results(store, filters)
    for sweep in results.sweeps():
        if sweep.is_imported:
            raise InputError(
                f"{sweep.name!r} was imported or recorded, so `sweep` cannot play it again. "
                "Choose among the other sweeps with --name."
            )
        refuse_running(store, sweep.name)
        has_begun = begun(store, sweep.name)
        if own := [one for one in results.episodes(sweep) if one.episode_id in has_begun]:
            episodes += own
            lines.append(_described(sweep.name, own))
    if not episodes:
        return Redo([], False, ["No episode that has been played matches."])
    is_by_outcome = any(getattr(filters, name) for name in Filters.model_fields.keys() - BY_DESIGN)
    # Whoever lists the ids of failures has looked at the outcomes too.
    is_by_outcome |= bool(filters.episodes) and not any(one.has_passed for one in episodes)
    lines.append("The old attempts and their cost are kept. Tables will count these as redone.")
    if is_by_outcome:
        lines.append("They are chosen by outcome, which biases the scores. Tables will say so.")
    return Redo([one.plan for one in episodes], is_by_outcome, lines)


def _described(sweep: str, episodes: list[StoredEpisode]) -> str:
    total = total_cost(one.cost for one in episodes)
    cost = "an unknown amount" if total is None else dollars(total)
    return (
        f"{sweep}: {counted(len(episodes), 'episode')} will be played afresh, of which "
        f"{sum(one.has_passed for one in episodes):,} passed. They took "
        f"{counted(sum(one.columns.calls for one in episodes), 'call')} and cost {cost}."
    )
