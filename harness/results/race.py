"""How a sweep's race stands, in sentences."""

from collections.abc import Iterator, Sequence

from seatau_harness.common.grouping import grouped
from seatau_harness.common.wording import counted
from seatau_harness.results.tallies import Tally
from seatau_harness.store.values import RaceEntry, Sweep

STOPPED = (
    "A race stopped these scores early, and their intervals allow for that. The same command "
    "without --race finishes the sweep."
)


def race_lines(sweep: Sweep, tallies: Sequence[Tally]) -> Iterator[str]:
    """Yield a sentence for each user and split with which these tallies' contestants raced."""
    shown = {(one.user, one.split) for one in tallies}
    users, splits = {user for user, _ in shown}, {split for _, split in shown}
    for (user, split), entries in grouped(sweep.race, lambda one: (one.user, one.split)).items():
        if (user, split) in shown:
            name = "The race" + (f" with {title}" if (title := user.title(users)) else "")
            yield f"{name}{f' on the split {split}' if len(splits) > 1 else ''} {_ending(entries)}."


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
