"""Scores of sets of runs, differences between them, and the leaderboard."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.stats import passk
from seatau_harness.metrics.stats.statistics import (
    ALPHA,
    Estimate,
    Ratio,
    estimate,
    holm,
    paired,
    paired_test,
)
from seatau_harness.reports.names import METRICS, PASS, RHO
from seatau_harness.reports.scores.counts import Counts
from seatau_harness.reports.scores.groups import ComparisonGroup
from seatau_harness.reports.scores.runs import Contestant, Run, total
from seatau_harness.results.means import Mean, ranks

Key = TypeVar("Key", bound=Hashable)
Pair = tuple[Run, Run]


class Contrast(NamedTuple):
    """Two pass rates on the tasks that both sides have scored."""

    first: float
    second: float
    difference: Estimate
    counts: Counts  # of both sides
    tasks: int | None = None
    p: float | None = None
    p_holm: float | None = None
    domains: tuple[str, ...] = ()

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < ALPHA

    @property
    def is_worse(self) -> bool:
        return self.significant and self.difference.value < 0


class LeaderboardRow(NamedTuple):
    rank: int | None
    contestant: Contestant
    runs: list[Run]
    mean: Mean
    scores: dict[str, Estimate | None]
    cells_missing: int  # in which other contestants have a score
    against_first: Contrast | None = None  # only if their scored tasks differ

    @property
    def cells(self) -> int:
        return sum(run.is_scored for run in self.runs)


def value(run: Run, metric: str) -> float | None:
    if not run.rewards:
        return run.given.get(metric)
    return passk.rho(run.rewards) if metric == RHO else passk.pass_hat(run.rewards, int(metric[-1]))


def mean_of(runs: Iterable[Run]) -> Mean:
    return Mean([run.results for run in runs])


def score(runs: Sequence[Run], metric: str = PASS) -> Estimate | None:
    """One contestant's own score. To set it beside another, see `scores/side_by_side.py`."""
    return mean_of(runs).score(metric)


def shared_pairs(first: Sequence[Run], second: Sequence[Run]) -> list[Pair]:
    """Return two contestants' runs in the cells that both have."""
    theirs = {run.cell: run for run in second}
    return [(run, theirs[run.cell]) for run in first if run.cell in theirs]


def open_range(runs: Sequence[Run]) -> tuple[float, float] | None:
    """Return the least and the most that pass^1 can be, if errors left episodes without a score."""
    counts = total(runs)
    if not (counts.failed or counts.unscored) or not all(run.rewards for run in runs):
        return None
    least, most = zip(*(passk.open_range(run.rewards) for run in runs), strict=True)
    return fmean(least), fmean(most)


def unflagged_score(runs: Sequence[Run]) -> Estimate | None:
    """pass^1 without the tasks that the audit flags. None unless all the runs were audited."""
    if any(run.flagged is None for run in runs):
        return None
    return estimate([_unflagged(run) for run in runs])


def floor(runs: Iterable[Run]) -> float | None:
    """The pass^1 of an agent that does nothing, on these runs' tasks."""
    shares = [
        len(run.idle_passes & run.rewards.keys()) / len(run.rewards)
        for run in runs
        if run.idle_passes is not None
    ]
    return fmean(shares) if shares else None


def contrast(pairs: Sequence[Pair], *, unflagged: bool = False) -> Contrast | None:
    """The first runs minus the second, in pass^1. None if they share no scored task."""
    runs = [run for pair in pairs for run in pair]
    if unflagged and any(run.flagged is None for run in runs):
        return None
    if given := [pair for pair in pairs if all(PASS in run.given for run in pair)]:
        first, second = (fmean(pair[side].given[PASS] for pair in given) for side in (0, 1))
        domains = tuple(sorted({run.cell.domain for run, _ in given}))
        return Contrast(first, second, Estimate(first - second), total(runs), domains=domains)
    ratio = _unflagged if unflagged else lambda run: run.ratios[PASS]
    found = _contrast([(ratio(first), ratio(second)) for first, second in pairs], runs)
    return found and found._replace(second=max(found.second, 0.0))


def gap_shift(gaps: Sequence[tuple[Pair, Pair]]) -> Contrast | None:
    """The first gaps to English minus the second, on the tasks that all four runs have scored."""

    def halved(pair: Pair) -> Ratio:  # so that two gaps differ by at most 1, as two scores do
        gap = paired(*(run.ratios[PASS] for run in pair))
        return gap._replace(terms={task: (one / 2, 1.0) for task, (one, _) in gap.terms.items()})

    runs = [run for both in gaps for pair in both for run in pair]
    if not (half := _contrast([(halved(first), halved(second)) for first, second in gaps], runs)):
        return None
    shift = Estimate._make(end and 2 * end for end in half.difference)
    return half._replace(first=2 * half.first, second=2 * half.second, difference=shift)


def _contrast(sides: Sequence[tuple[Ratio, Ratio]], runs: Sequence[Run]) -> Contrast | None:
    differences = [paired(*both) for both in sides]
    if (difference := estimate(differences, least=-1)) is None:
        return None
    first = fmean(
        fmean(mine.terms[task][0] for task in shared.terms)
        for (mine, _), shared in zip(sides, differences, strict=True)
        if shared.terms
    )
    tasks = len({(shared.domain, task) for shared in differences for task in shared.terms})
    second = first - difference.value
    domains = tuple(sorted({shared.domain for shared in differences if shared.terms}))
    p = paired_test(differences)
    return Contrast(first, second, difference, total(runs), tasks, p, domains=domains)


def contrasts(family: Mapping[Key, Sequence[Pair]]) -> dict[Key, Contrast]:
    """Several contrasts that are read together, and so are corrected together."""
    return corrected({key: one for key, pairs in family.items() if (one := contrast(pairs))})


def corrected(found: Mapping[Key, Contrast]) -> dict[Key, Contrast]:
    """Return a family of contrasts with Holm's correction."""
    tested = {key: one.p for key, one in found.items() if one.p is not None}
    adjusted = dict(zip(tested, holm(list(tested.values())), strict=True))
    return {key: one._replace(p_holm=adjusted.get(key)) for key, one in found.items()}


class Gaps:
    """Second-language runs against English. A family is one contestant's gaps at one level."""

    def __init__(self, group: ComparisonGroup) -> None:
        self.group = group
        self.by_cell = {run: gap for (_, run), gap in self._level(lambda run: run).items()}
        self.by_language = self._level(lambda run: (run.cell.scenario, run.cell.variant))
        self.by_scenario = self._level(lambda run: run.cell.scenario, mixes=False)

    def pairs(self, runs: Iterable[Run]) -> list[Pair]:
        return [(run, english) for run in runs if (english := self.group.baseline(run))]

    def _level(
        self, key: Callable[[Run], Key], *, mixes: bool = True
    ) -> dict[tuple[Contestant, Key], Contrast]:
        found: dict[tuple[Contestant, Key], Contrast] = {}
        for contestant, runs in self.group.contestants.items():
            chosen = [run for run in runs if mixes or not run.cell.tool_mix]
            family = {
                (contestant, name): self.pairs(some) for name, some in grouped(chosen, key).items()
            }
            found |= contrasts(family)
        return found


def standings(runs: Sequence[Run]) -> list[LeaderboardRow]:
    """Best pass^1 first, with any two ranked on the tasks that both have scored.

    One who lacks a cell has no rank. Nor has one whose user did not speak a cell's language.
    """
    cells = {run.cell for run in runs if run.is_scored}
    rows = []
    for contestant, own in grouped(runs, lambda run: run.contestant).items():
        mean = mean_of(own)
        scores = {metric: mean.score(metric) for metric in METRICS}
        rows.append(LeaderboardRow(None, contestant, own, mean, scores, len(cells - {*mean.cells})))
    scored = [row for row in rows if row.cells]
    whole = [row for row in scored if not (row.cells_missing or total(row.runs).unusable_user)]
    if len(whole) == 1 < len(scored):  # first of one would pass for first of all
        whole = []
    places = ranks({row.contestant: row.mean for row in whole})
    ranked = (row._replace(rank=places.get(row.contestant)) for row in rows)
    rows = sorted(ranked, key=lambda row: (row.rank or len(rows) + 1, row.cells_missing))
    return [row._replace(against_first=_on_shared_tasks(row, rows[0])) for row in rows]


def _on_shared_tasks(row: LeaderboardRow, first: LeaderboardRow) -> Contrast | None:
    mine, theirs = (
        {run.cell: run.results.pass_rates.keys() for run in one.runs if run.is_scored}
        for one in (row, first)
    )
    return None if mine == theirs else contrast(shared_pairs(row.runs, first.runs))


def _unflagged(run: Run) -> Ratio:
    whole, flagged = run.ratios[PASS], run.flagged or ()
    return whole._replace(terms={t: term for t, term in whole.terms.items() if t not in flagged})
