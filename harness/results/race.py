"""How a sweep's race stands, in sentences."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted, in_words
from seatau_harness.metrics.stats.passk import tally
from seatau_harness.results.reader import Results
from seatau_harness.results.tallies import Tally, counts_of, rewards_of
from seatau_harness.store.values import RaceEntry, Sweep

STOPPED = (
    "A race stopped these scores early, and their intervals allow for that. The same command "
    "without --race finishes the sweep."
)


def race_verdicts(results: Results, sweep: Sweep) -> list[RaceEntry]:
    """Return the entries of those races that still speak for the whole sweep as it is stored."""
    heats = _heats(results, sweep)
    return [one for own, *doubts in heats if not any(doubts) for one in own]


def race_lines(results: Results, sweep: Sweep) -> Iterator[str]:
    """Yield a sentence for each user and split with which the chosen contestants raced."""
    shown = {(one.user, one.split) for one in results.tallies(sweep)}
    users, splits = {user for user, _ in shown}, {split for _, split in shown}
    for entries, is_outdated, left_out in _heats(results, sweep):
        _, user, split, *_ = entries[0]
        if (user, split) not in shown:
            continue
        name = "The race" + (f" with {title}" if (title := user.title(users)) else "")
        name += f" on the split {split}" * (len(splits) > 1)
        if is_outdated:
            yield f"{name} has no verdict, as its results changed since. --race judges it again."
        else:
            yield f"{name} {_ending(entries)}." + f" It left out {left_out}." * bool(left_out)


def _heats(results: Results, sweep: Sweep) -> Iterator[tuple[list[RaceEntry], bool, str]]:
    """Yield each race's entries, whether their scores have changed, and what it did not cover."""
    if not (latest := [one for one in sweep.race if one.is_latest]):
        return
    stored = grouped(results.whole().tallies(sweep), lambda one: (one.user, one.split))
    for key, entries in grouped(latest, lambda one: (one.user, one.split)).items():
        others = grouped(stored.get(key, []), lambda one: one.agent_label)
        raced = [(one, others.pop(one.label, [])) for one in entries]
        beyond = sum(max(0, counts_of(own)["planned"] - one.planned) for one, own in raced)
        left_out = [*others, *[f"{counted(beyond, 'episode')} of its contestants"] * bool(beyond)]
        is_merged = len({one.heat for one in entries}) > 1  # from the races of two stores
        is_outdated = is_merged or any(_has_changed(*pair) for pair in raced)
        yield entries, is_outdated, in_words(left_out) if left_out else ""


def _has_changed(entry: RaceEntry, tallies: Sequence[Tally]) -> bool:
    passed, scored = tally([one for trials in rewards_of(tallies).values() for one in trials])
    return passed < entry.passed or scored - passed < entry.missed


def _ending(entries: Sequence[RaceEntry]) -> str:
    left = [one for one in entries if not one.dropped]
    last = max(left or entries, key=lambda one: one.tasks)
    names, tasks = ", ".join(one.label for one in left), counted(last.tasks, "task")
    if not left:
        return "was won by a contestant that has been deleted"
    return {
        None: f"is not decided after {tasks}. Still in it: {names}",
        "winner": f"ended with one left after {tasks}: {names} wins",
        "margin": f"ended in a tie after {tasks}. Within {100 * last.margin:g} points of each "
        f"other: {names}",
        "tasks": f"ended when its {tasks} ran out, with no winner. Not told apart: {names}",
    }[last.ending]
