"""How far the score, the ranking and the language gap move from one user to another.

Two users are compared as two languages are: the same contestant, cell and task under both.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import UserProfile
from seatau_harness.common.wording import counted
from seatau_harness.reports.names import ALL, PASS, baseline_title, scenario_title
from seatau_harness.reports.scores.means import (
    Contrast,
    Pair,
    contrasts,
    corrected,
    gap_shift,
    mean_of,
)
from seatau_harness.reports.scores.runs import Contestant, Run, cell_order
from seatau_harness.reports.tables.performance import SCENARIO, TEST, tested
from seatau_harness.reports.tables.personas import lapses, persona_table
from seatau_harness.reports.tables.speech import speech_table
from seatau_harness.reports.tables.table import (
    EPISODES,
    MODEL,
    Column,
    ReportTable,
    Row,
    p_value,
    percent,
    points,
    whole,
)
from seatau_harness.results.means import alike, ranks

_TEST = [*(one if one.key != "p" else Column("p") for one in TEST), EPISODES]
_WHO = [MODEL, Column("other"), Column("user", "User"), Column("other_user", "In place of")]
_MOVE = Column("difference", "Move", points, interval=True)
_PAIRED = "on the tasks that both users have scored, with 95% intervals over tasks"
_HOLM = "Holm's correction is over the rows of one pair of users."
GapKey = tuple[Contestant, str, str]  # with a scenario, and a language or all of them


class UserEffect:
    """What changes when the user of each pair's second run gives way to that of its first."""

    def __init__(self, pairs: Sequence[Pair], among: Collection[UserProfile] = ()) -> None:
        """The two users are named so as to tell them from those `among`."""
        ordered = sorted(pairs, key=lambda pair: cell_order(pair[0].cell))
        self._pairs = grouped(ordered, lambda pair: pair[0].contestant)
        users = [run.contestant.user for run in pairs[0]]
        self.user, self.other = (one.title([*users, *among]) for one in users)
        self._marks = [", ".join(one.marks([*users, *among]).values()) for one in users]
        self.sweep = pairs[0][0].contestant.sweep
        self._baseline = baseline_title(run.cell for run, _ in pairs)
        self.scores = contrasts(self._pairs)

    @cached_property
    def ranks(self) -> dict[Contestant, tuple[int, ...]]:
        """Each contestant's rank under both users, among those with scores in every cell."""
        cells = {
            who: {one.cell for one, other in pairs if one.is_scored and other.is_scored}
            for who, pairs in self._pairs.items()
        }
        sides = {
            who: alike({at: mean_of(pair[at] for pair in self._pairs[who]) for at in (0, 1)})
            for who, found in self.scores.items()
            if cells[who] == set().union(*cells.values()) and not found.counts.unusable_user
        }
        now, was = (ranks({who: both[at] for who, both in sides.items()}) for at in (0, 1))
        return {who: (now[who], was[who]) for who in now if len(now) > 1}

    @cached_property
    def gaps(self) -> dict[GapKey, Contrast]:
        return self._gap_shifts(lambda run: ALL)

    def tables(self) -> list[ReportTable]:
        by_language = self._gap_shifts(lambda run: run.cell.language)
        tables = [
            self._score_table(),
            self._gap_table("user_gaps", f"The gap to {self._baseline}, by user", self.gaps),
            self._gap_table("user_gaps_by_language", "Each language's gap, by user", by_language),
        ]
        tables[-1].printed = False
        return [table for table in tables if table.rows]

    def sentences(self) -> Iterator[str]:
        """Yield how far the score, the ranking and the gap move, each by its widest move."""
        if not self.scores:
            return
        who, found = max(self.scores.items(), key=lambda item: abs(item[1].difference.value))
        yield f"With {self.user} in place of {self.other}, pass^1 {_moves(found, f'for {who}')}."
        if self.ranks:
            both = list(combinations(self.ranks.values(), 2))
            swaps = sum((a[0] - b[0]) * (a[1] - b[1]) < 0 for a, b in both)
            moved = sum(now != was for now, was in self.ranks.values())
            yield (
                f"The rank of {moved} of {len(self.ranks)} contestants changes, with "
                f"{counted(swaps, 'pair')} in reverse order."
                if moved
                else "The ranking stays the same."
            )
        if self.gaps:
            (who, scenario, _), found = max(
                self.gaps.items(), key=lambda item: abs(item[1].difference.value)
            )
            moves = _moves(found, f"for {who} in {scenario_title(scenario)}")
            yield f"The gap to {self._baseline} {moves}."

    def _gap_shifts(self, language: Callable[[Run], str]) -> dict[GapKey, Contrast]:
        family: dict[GapKey, list[tuple[Pair, Pair]]] = {}
        for who, pairs in self._pairs.items():
            english = {pair[0].cell.domain: pair for pair in pairs if pair[0].cell.is_baseline}
            for run, other in pairs:
                cell = run.cell
                if cell.domain in english and not (cell.is_baseline or cell.tool_mix):
                    mine, theirs = english[cell.domain]
                    if any(one.counts.unusable_user for one in (run, other, mine, theirs)):
                        continue
                    key = who, cell.scenario, language(run)
                    family.setdefault(key, []).append(((run, mine), (other, theirs)))
        return corrected({key: one for key, gaps in family.items() if (one := gap_shift(gaps))})

    def _row(self, who: Contestant, measure: str, found: Contrast) -> Row:
        sides = {measure: found.first, f"other_{measure}": found.second}
        names = {"model": who, "other": self._pairs[who][0][1].contestant}
        users = {"user": self._marks[0], "other_user": self._marks[1]}
        return names | users | sides | {"difference": found.difference} | tested(found)

    def _score_table(self) -> ReportTable:
        columns = [
            *(*_WHO, Column(PASS, "pass^1", percent)),
            *(Column(f"other_{PASS}", "Was", percent), _MOVE),
            *(Column("rank", "Rank", whole), Column("other_rank", "Was", whole), *_TEST),
        ]
        rows = [
            self._row(who, PASS, found)
            | dict(zip(("rank", "other_rank"), self.ranks.get(who, ()), strict=False))
            for who, found in self.scores.items()
        ]
        note = f"pass^1 in percent, {_PAIRED}. Every cell weighs the same. {_HOLM}"
        return ReportTable("user_scores", "Score and rank, by user", note, columns, rows)

    def _gap_table(self, name: str, title: str, gaps: dict[GapKey, Contrast]) -> ReportTable:
        columns = [
            *(*_WHO, SCENARIO, Column("language")),
            *(Column("gap", "Gap", points), Column("other_gap", "Was", points)),
            *(_MOVE, *_TEST),
        ]
        rows = [
            self._row(who, "gap", found) | {"scenario": scenario, "language": language}
            for (who, scenario, language), found in gaps.items()
        ]
        note = f"Points of pass^1 against each user's own {self._baseline}, {_PAIRED}. {_HOLM}"
        return ReportTable(name, title, note, columns, rows)


class UserSummary(NamedTuple):
    """What a report says of its users. It is empty if there is one, with no persona."""

    moves: list[str]
    lapses: list[str]
    tables: list[ReportTable]
    effects: Sequence[UserEffect] = ()


def user_summary(runs: Sequence[Run]) -> UserSummary:
    effects, personas = user_effects(runs), persona_table(runs)
    has_sweeps = len({run.contestant.sweep for run in runs}) > 1
    moves = [f"In {one.sweep}: " * has_sweeps + " ".join(one.sentences()) for one in effects]
    tables = [
        table for table in (speech_table(runs), *_joined_tables(effects), personas) if table.rows
    ]
    return UserSummary(moves, list(lapses(personas)), tables, effects)


def user_effects(runs: Sequence[Run]) -> list[UserEffect]:
    """Compare each user of a sweep with the one that is most like it among those before it.

    So a persona is set beside the plain user of the same model, and a model beside the first one.
    """
    effects = []
    with_user = (run for run in runs if not run.contestant.user.is_absent)
    for own in grouped(
        with_user, lambda run: (run.contestant.sweep, run.contestant.split)
    ).values():
        by_user = grouped(own, lambda run: run.contestant.user)
        users = sorted(by_user, key=lambda user: user.order)
        for at, user in enumerate(users):
            found = {other: _paired(by_user[user], by_user[other]) for other in users[:at]}
            if shared := [other for other, pairs in found.items() if pairs]:
                effects.append(UserEffect(found[max(shared, key=user.likeness)], users))
    return [effect for effect in effects if effect.scores]


def _joined_tables(effects: Sequence[UserEffect]) -> list[ReportTable]:
    """Return the effects' tables, with those of one name joined."""
    by_name = grouped((table for one in effects for table in one.tables()), lambda one: one.name)
    return [
        replace(some[0], rows=[row for table in some for row in table.rows])
        for some in by_name.values()
    ]


def _paired(runs: Sequence[Run], others: Sequence[Run]) -> list[Pair]:
    known = {(run.contestant.label, run.cell): run for run in others}
    return [(run, other) for run in runs if (other := known.get((run.contestant.label, run.cell)))]


def _moves(found: Contrast, where: str) -> str:
    if (size := points(found.difference.value)) == "0.0":
        return "does not move"
    verdict = "more than" if found.significant else "within"
    chance = f"{verdict} chance, p (Holm) {p_value(found.p_holm or 0)}"
    return f"moves most {where}, by {size} points ({chance})"
