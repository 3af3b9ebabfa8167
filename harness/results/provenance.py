"""How some scores came about, where that changes what they mean. No transcript is read here."""

import shlex
from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.judges import judge_counts
from seatau_harness.results.race import race_lines
from seatau_harness.results.reader import Results
from seatau_harness.results.tallies import Tally, counts_of
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

NEW_REVISION = (
    "If the model behind that name and endpoint has changed, give it a --revision, and it is "
    "played afresh."
)


def provenance(results: Results, sweep: Sweep) -> Iterator[str]:
    """Yield sentences on a race, redone episodes, mixed judges, splits and reused replies."""
    tallies = results.tallies(sweep)
    yield from sweep.blended.values()
    yield from race_lines(results, sweep)
    yield from redone_lines(sweep, tallies)
    if any(one.redone for one in tallies):
        yield from _outlier_lines(results.store, sweep)
    notes = mixed_judges(results, sweep), _splits(sweep, tallies), _reused(sweep, tallies)
    yield from filter(None, notes)


def redone_lines(sweep: Sweep, tallies: Sequence[Tally]) -> Iterator[str]:
    """Yield a sentence for each contestant whose episodes started over, or were redone."""
    for label, own in grouped(tallies, lambda one: one.agent_label).items():
        planned, started_over = counts_of(own, ("planned", "started_over")).values()
        if started_over:
            yield (
                f"{started_over:,} of {counted(planned, 'episode')} of {label} in {sweep.name} "
                "started over, after an outage or an interruption."
            )
        if not any(one.redone for one in own):
            continue
        names = "planned", "redone", "redone_by_outcome", "passed_before_redo", "passed_when_redone"
        planned, redone, by_outcome, at_first, at_last = counts_of(own, names).values()
        chosen = {0: "none", redone: "all"}.get(by_outcome, f"{by_outcome:,}")
        yield (
            f"{redone:,} of {counted(planned, 'episode')} of {label} in {sweep.name} "
            f"{'was' if redone == 1 else 'were'} redone, {chosen} of them chosen by outcome"
            f"{', which biases the scores' if by_outcome else ''}. Of those, {at_first:,} passed "
            f"at the first attempt and {at_last:,} at the latest."
        )


def _outlier_lines(store: Store, sweep: Sweep) -> Iterator[str]:
    counts = "e.agent_label, a.reason, count(DISTINCT a.episode_id)"
    for label, reason, count in store.earlier_attempts(sweep.name, counts, "GROUP BY 1, 2"):
        if reason:
            yield f"The sweep itself redid {counted(count, 'episode')} of {label}, for {reason}."


def mixed_judges(results: Results, sweep: Sweep) -> str | None:
    counts = judge_counts(results, sweep)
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


def _splits(sweep: Sweep, tallies: Sequence[Tally]) -> str | None:
    splits = dict.fromkeys(one.split for one in tallies)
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


def _reused(sweep: Sweep, tallies: Sequence[Tally]) -> str | None:
    reused, planned = counts_of(tallies, ["reused", "planned"]).values()
    if not reused:
        return None
    return (
        f"{reused:,} of {counted(planned, 'episode')} of the sweep {sweep.name} share the agent's "
        f"replies with the sweep that paid for them. {NEW_REVISION}"
    )


def _first_replies(store: Store, episodes: Sequence[StoredEpisode]) -> set[tuple[str, int, float]]:
    """A reused reply keeps the time at which it arrived, whatever has been renamed since."""
    found = set()
    for sweep, own in grouped(episodes, lambda one: one.plan.sweep).items():
        times = """SELECT owner, min(finished_at) FROM calls
            WHERE sweep = ? AND role = 'agent' AND NOT rejected GROUP BY owner"""
        firsts = dict(store.query(times, sweep))
        for one in own:
            if arrived := firsts.get(one.plan.identity):
                found.add((one.plan.task_id, one.plan.trial, arrived))
    return found
