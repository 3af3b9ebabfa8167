"""Each contestant's scores in a sweep, cell by cell, for gates and for programs."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.grouping import grouped
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.metrics.passk import pass_hat, rho
from seatau_harness.results.tallies import Tally, counts_of, is_off_language, rewards_of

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

    def to_json(self) -> Json:
        return {
            "label": self.label,
            **self.user._asdict(),
            "split": self.split,
            "simulated": self.is_simulated,
            "pass_1": self.pass_1,
            **counts_of([one for own in self.cells.values() for one in own]),
            "cells": [_cell_json(cell, own) for cell, own in self.cells.items()],
        }


def standings(tallies: Sequence[Tally]) -> list[Standing]:
    groups = grouped(tallies, lambda one: (one.agent_label, one.user, one.split))
    return [
        Standing(*key, own[0].simulated, grouped(own, lambda one: one.cell))
        for key, own in groups.items()
    ]


def off_language_cells(tallies: Sequence[Tally]) -> list[CellId]:
    cells = (item for one in standings(tallies) for item in one.cells.items())
    return [cell for cell, own in cells if is_off_language(own)]


def _cell_json(cell: CellId, tallies: Sequence[Tally]) -> Json:
    rewards = rewards_of(tallies)
    trials = max(map(len, rewards.values()))
    scores = {f"pass_{k}": pass_hat(rewards, k) for k in range(1, min(trials, MOST_K) + 1)}
    return {
        "cell": str(cell),
        **cell._asdict(),
        **scores,
        "rho_3": rho(rewards),
        "user_off_language": is_off_language(tallies),
        **counts_of(tallies),
    }
