"""The gate of `--fail-under`. It looks at the whole sweep, whatever part this run worked on."""

from typing import NamedTuple

from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.diagnosis.user_checks import about_off_language
from seatau_harness.metrics.stats.passk import TOLERANCE
from seatau_harness.results.provenance import mixed_judges, redone_lines
from seatau_harness.results.race import race_verdicts
from seatau_harness.results.reader import Results
from seatau_harness.results.standings import Standing, off_language_cells, standings
from seatau_harness.results.tallies import counts_of
from seatau_harness.settings.sweep import SweepSettings


class Gate(NamedTuple):
    is_passed: bool
    lines: list[str]


def gate_of(settings: SweepSettings) -> Gate | None:
    if settings.fail_under is None or settings.dry_run:
        return None
    with Results(settings.store, names=[settings.name]) as results:
        (sweep,) = results.sweeps()
        tallies, mixture = results.tallies(sweep), mixed_judges(results, sweep)
        race = race_verdicts(results, sweep)
    scored, planned = counts_of(tallies, ["scored", "planned"]).values()
    all_of_them = standings(tallies)
    entries = [one.entry_in(race) for one in all_of_them]
    is_raced = settings.race and all(one and one.ending for one in entries)
    if is_raced:  # only those who are left need to pass
        left = zip(all_of_them, entries, strict=True)
        all_of_them = [one for one, entry in left if entry and not entry.dropped]
    lacks_scores = any(
        one.failed or one.unscored
        for standing in all_of_them
        for own in standing.cells.values()
        for one in own
    )
    if lacks_scores or not planned or (scored < planned and not is_raced):
        counts = f"{scored:,} of {planned:,} episodes are scored"
        return Gate(False, [f"The gate is not passed: the sweep is incomplete ({counts})."])
    if mixture := " ".join(sweep.blended.values()) or mixture:
        return Gate(False, [f"The gate is not passed. {mixture}"])
    if cells := off_language_cells(tallies):
        return Gate(False, [f"The gate is not passed. {about_off_language(cells)}"])
    least = settings.fail_under
    has_splits = len({one.split for one in all_of_them}) > 1
    users = {one.user for one in all_of_them}
    lines, is_passed = [], True
    for standing in all_of_them:
        interval = standing.interval
        score = interval[0] if interval else standing.pass_1 or 0.0
        what = " (stopped by the race: the low end of its interval)" if interval else ""
        is_enough = score >= least - TOLERANCE
        is_passed &= is_enough
        verdict = "at least" if is_enough else "under"
        name = _name(standing, users, has_splits)
        lines.append(f"  {name}: {score:.6g}{what}, {verdict} {least:g}")
    title = f"The gate is {'' if is_passed else 'not '}passed. The mean pass^1 over cells:"
    return Gate(is_passed, [title, *lines, *redone_lines(sweep, tallies)])


def _name(standing: Standing, users: set[UserProfile], has_splits: bool) -> str:
    name = standing.user.beside(standing.label, users)
    if has_splits:
        name += f", split {standing.split or 'not recorded'}"
    return f"{name} (simulated)" if standing.is_simulated else name
