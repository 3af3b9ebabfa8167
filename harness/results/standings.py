"""Each contestant's scores in a sweep, cell by cell, for gates and for programs."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.passk import pass_hat, rho
from seatau_harness.metrics.stats.statistics import estimate, pass_ratio
from seatau_harness.results.tallies import Tally, counts_of, has_unusable_user, rewards_of
from seatau_harness.store.values import RaceEntry

MOST_K = 8


class Standing(NamedTuple):
    """One contestant, with one user, on one split."""

    label: str
    user: UserProfile
    split: str | None
    is_simulated: bool
    cells: dict[CellId, list[Tally]]

    @property
    def pass_1(self) -> float | None:
        """The mean over the cells. None while any of them has no score."""
        scores = [pass_hat(rewards_of(own), 1) for own in self.cells.values()]
        known = [score for score in scores if score is not None]
        return fmean(known) if len(known) == len(scores) else None

    @property
    def is_stopped(self) -> bool:
        return any(one.stopped for own in self.cells.values() for one in own)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of a stopped pass^1, which allows for the stopping."""
        if not self.is_stopped or self.pass_1 is None:
            return None
        ratios = [
            pass_ratio(cell.domain, rewards_of(own), 1)._replace(stopped=True)
            for cell, own in self.cells.items()
        ]
        _, low, high = estimate(ratios) or (None, None, None)
        return None if low is None or high is None else (low, high)

    def entry_in(self, race: Iterable[RaceEntry]) -> RaceEntry | None:
        return next((one for one in race if one[:3] == self[:3]), None)

    def to_json(self, race: Iterable[RaceEntry]) -> Json:
        entry = self.entry_in(race)
        return {
            "label": self.label,
            **self.user._asdict(),
            "split": self.split,
            "simulated": self.is_simulated,
            "pass_1": self.pass_1,
            "dropped": bool(entry and entry.dropped),
            "stopped": self.is_stopped,
            "stopped_interval": self.interval,
            "race_ending": entry and entry.ending,
            **counts_of([one for own in self.cells.values() for one in own]),
            "cells": [_cell_json(cell, own) for cell, own in self.cells.items()],
        }


def standings(tallies: Sequence[Tally]) -> list[Standing]:
    groups = grouped(tallies, lambda one: (one.agent_label, one.user, one.split))
    return [
        Standing(*key, own[0].simulated, grouped(own, lambda one: one.cell))
        for key, own in groups.items()
    ]


def task_choice(settings: Json, tasks: Iterable[int]) -> str:
    """Say how the latest run cut the tasks down, if that is what gave cells of these sizes."""
    most = max(tasks, default=0)
    if most == settings.get("num_tasks"):
        return f"only the first {counted(most, 'task')} of each domain"
    if most == settings.get("sample"):
        return f"a sample of {counted(most, 'task')} of each domain"
    return ""


def off_language_cells(tallies: Sequence[Tally]) -> list[str]:
    every = standings(tallies)
    users = {one.user for one in every}
    return [
        one.user.beside(str(cell), users)
        for one in every
        for cell, own in one.cells.items()
        if has_unusable_user(own)
    ]


def _cell_json(cell: CellId, tallies: Sequence[Tally]) -> Json:
    rewards = rewards_of(tallies)
    trials = max(map(len, rewards.values()))
    scores = {f"pass_{k}": pass_hat(rewards, k) for k in range(1, min(trials, MOST_K) + 1)}
    return {
        "cell": str(cell),
        **cell._asdict(),
        **scores,
        "rho_3": rho(rewards),
        "unusable_user": has_unusable_user(tallies),
        **counts_of(tallies),
    }
