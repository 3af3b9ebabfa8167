"""pass^k and rho^k of one cell, from the rewards of each task's trials.

A reward of None is a trial that was planned and has no score. It is neither a pass nor a failure:
it leaves the cell incomplete, and whoever shows the score must say so.
"""

from collections.abc import Mapping, Sequence
from math import comb
from statistics import fmean
from typing import Any, NamedTuple

RewardsByTask = Mapping[Any, Sequence[float | None]]

TOLERANCE = 1e-6


class Coverage(NamedTuple):
    scored: int
    planned: int
    even: bool  # every task has the same number of scored trials

    @property
    def complete(self) -> bool:
        return self.even and self.scored == self.planned

    def __str__(self) -> str:
        return f"{self.scored:,} of {self.planned:,} scored"


def is_pass(reward: float) -> bool:
    return reward >= 1 - TOLERANCE


def tally(rewards: Sequence[float | None]) -> tuple[int, int]:
    """One task's passes and scored trials."""
    passes = [is_pass(reward) for reward in rewards if reward is not None]
    return sum(passes), len(passes)


def chance(passes: int, trials: int, k: int) -> float:
    """That k of a task's trials, drawn without replacement, all pass."""
    return comb(passes, k) / comb(trials, k)


def pass_hat(rewards_by_task: RewardsByTask, k: int) -> float | None:
    """The mean over the tasks that have k scored trials. None if no task has."""
    tallies = _with_trials(rewards_by_task, k)
    return fmean(chance(*one, k) for one in tallies) if tallies else None


def rho(rewards_by_task: RewardsByTask, k: int = 3) -> float | None:
    """pass^k / pass^1, both over the tasks that have k scored trials, so it is never above 1."""
    tallies = _with_trials(rewards_by_task, k)
    once = sum(chance(*one, 1) for one in tallies)
    return sum(chance(*one, k) for one in tallies) / once if once else None


def open_range(rewards_by_task: RewardsByTask) -> tuple[float, float]:
    """Return pass^1 if every trial without a score fails, and if every one passes.

    Errors seldom strike at random, so the mean of the scored trials can be far from the truth.
    """
    tallies = [(*tally(rewards), len(rewards)) for rewards in rewards_by_task.values()]
    return (
        fmean(passes / planned for passes, _, planned in tallies),
        fmean((passes + planned - scored) / planned for passes, scored, planned in tallies),
    )


def coverage(rewards_by_task: RewardsByTask) -> Coverage:
    scored = [tally(rewards)[1] for rewards in rewards_by_task.values()]
    return Coverage(sum(scored), sum(map(len, rewards_by_task.values())), len(set(scored)) <= 1)


def _with_trials(rewards_by_task: RewardsByTask, k: int) -> list[tuple[int, int]]:
    return [one for one in map(tally, rewards_by_task.values()) if one[1] >= k]
