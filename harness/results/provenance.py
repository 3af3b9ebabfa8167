"""How some scores came about, where that changes what they mean. No transcript is read here."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import select
from sqlmodel import col, func

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.metrics.passk import is_pass
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.judges import judges
from seatau_harness.store.schema import Calls
from seatau_harness.store.store import Store

NEW_REVISION = (
    "If the model behind that name and endpoint has changed, give it a --revision, and it is "
    "played afresh."
)


def provenance(store: Store, episodes: Sequence[StoredEpisode]) -> Iterator[str]:
    """Sentences on redone episodes, mixed judges, splits and reused replies, sweep by sweep."""
    for own in grouped(episodes, lambda one: one.plan.sweep).values():
        yield from redone_lines(own)
        notes = mixed_judges(store, own), _splits(own), _reused(store, own)
        yield from filter(None, notes)


def redone_lines(episodes: Sequence[StoredEpisode]) -> Iterator[str]:
    """One for each contestant that has a redone episode."""
    for (sweep, label), own in grouped(
        episodes, lambda one: (one.sweep.name, one.agent_label)
    ).items():
        if not (redone := [one for one in own if one.redone]):
            continue
        by_outcome = sum(one.redone_by_outcome for one in redone)
        chosen = {0: "none", len(redone): "all"}.get(by_outcome, f"{by_outcome:,}")
        passed = sum(one.first_reward is not None and is_pass(one.first_reward) for one in redone)
        yield (
            f"{len(redone):,} of {counted(len(own), 'episode')} of {label} in {sweep} "
            f"{'was' if len(redone) == 1 else 'were'} redone, {chosen} of them chosen by outcome"
            f"{', which biases the scores' if by_outcome else ''}. Of those, {passed:,} passed at "
            f"the first attempt and {sum(one.has_passed for one in redone):,} at the latest."
        )


def mixed_judges(store: Store, episodes: Sequence[StoredEpisode]) -> str | None:
    """For episodes of one sweep."""
    if not episodes:
        return None
    sweep = episodes[0].sweep
    names = judges(store, sweep)
    counts = Counter(names[one.episode_id] for one in episodes if one.episode_id in names)
    if len(counts) < 2:
        return None
    shares = " and ".join(f"{name} ({counted(n, 'episode')})" for name, n in counts.items())
    return (
        f"The sweep {sweep.name} mixes judges: {shares}. A gap between its cells may be the "
        f"judges' doing. `seatau-harness score --name {shlex.quote(sweep.name)} --judge-llm MODEL` "
        "moves it to one."
    )


def shared_replies(
    store: Store, first: Sequence[StoredEpisode], second: Sequence[StoredEpisode]
) -> str | None:
    """For the two sides of a comparison."""
    shared = len(_first_replies(store, first) & _first_replies(store, second))
    if not shared:
        return None
    return (
        f"The two sides share the replies of {counted(shared, 'episode')}: one reused what the "
        f"other had paid for, so those cannot differ. {NEW_REVISION}"
    )


def _splits(episodes: Sequence[StoredEpisode]) -> str | None:
    sweep, splits = episodes[0].sweep, dict.fromkeys(one.plan.split for one in episodes)
    if len(splits) > 1:
        names = ", ".join(split or "not recorded" for split in splits)
        return f"The sweep {sweep.name} has several splits ({names}), whose scores are kept apart."
    latest = str(sweep.settings.get("task_split_name", "base")).lower()
    if None in splits and latest != "base":
        return (
            f"The sweep {sweep.name} was stored before splits were recorded. It last ran {latest}; "
            "any other split that it ran is pooled with that. Running it again sets them apart."
        )
    return None


def _reused(store: Store, episodes: Sequence[StoredEpisode]) -> str | None:
    if episodes[0].sweep.is_imported:  # its calls count as reused, but no sweep paid for them
        return None
    name = episodes[0].plan.sweep
    reusing = select(col(Calls.owner)).distinct().filter_by(sweep=name, role="agent", reused=True)
    owners = {owner for (owner,) in store.read(reusing)}
    if not (count := sum(one.plan.identity in owners for one in episodes)):
        return None
    return (
        f"{count:,} of {counted(len(episodes), 'episode')} of the sweep {name} share the agent's "
        f"replies with the sweep that paid for them. {NEW_REVISION}"
    )


def _first_replies(store: Store, episodes: Sequence[StoredEpisode]) -> set[tuple[str, int, float]]:
    """A reused reply keeps the time at which it arrived, whatever has been renamed since."""
    found = set()
    for sweep, own in grouped(episodes, lambda one: one.plan.sweep).items():
        times = select(col(Calls.owner), func.min(Calls.finished_at)).group_by(col(Calls.owner))
        firsts = dict(store.read(times.filter_by(sweep=sweep, role="agent", rejected=False)))
        for one in own:
            if arrived := firsts.get(one.plan.identity):
                found.add((one.plan.task_id, one.plan.trial, arrived))
    return found
