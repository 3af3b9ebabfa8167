"""Moving a sweep to another judge, all at once.

The new scores are held back until every episode has had its turn, and are then committed together
with the sweep's new judge. So a stop or a kill leaves the old judge's scores whole. The verdicts
that were paid for are in the journal, and are not paid for again.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from seatau_harness.common.errors import InputError
from seatau_harness.common.wording import counted
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.providers.routing.routes import Route
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.judges import judged_by
from seatau_harness.results.reader import Results
from seatau_harness.store.rows import Row, score_row, sweep_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep


class JudgeMove:
    def __init__(
        self, store: Store, sweep: Sweep, chosen: Sequence[StoredEpisode], route: Route
    ) -> None:
        self._sweep, self._route, self._chosen = sweep, route, chosen
        self._judge = {"model": route.model, "args": route.args}
        self._rows: dict[str, Row] = {}
        self._refuse_a_part(store)

    @property
    def unchanged(self) -> str:
        return (
            f"The sweep keeps its judge and its scores until {self._route.model} has judged it. "
            "The verdicts so far are saved."
        )

    def hold(self, episode: StoredEpisode, score: Score) -> None:
        self._rows[episode.episode_id] = score_row(episode.episode_id, self._with_args(score))

    def commit(self, session: CallSession) -> list[str]:
        """Returns what to tell the user."""
        assert session.store
        self._refuse_a_part(session.store)
        (sweep,) = session.store.sweeps([self._sweep.name])
        for episode in self._chosen:
            is_left = episode.episode_id not in self._rows and episode.judge_llm
            if is_left and self._with_args(episode.score) != episode.score:
                self.hold(episode, episode.score)
        named = {"judge_llm": self._route.model, "judge_llm_args": self._route.args}
        moved = replace(
            sweep,
            judge=self._judge,
            settings=sweep.settings and sweep.settings | named,
            sent_args={**sweep.sent_args, **session.adaptations.sent_args},
            endpoints=sorted({*sweep.endpoints, self._route.endpoint.hex()}),
        )
        session.write([*self._rows.values(), sweep_row(moved)])
        if sweep.judge == self._judge or sweep.is_imported:
            return []
        return [
            f"The judge of {sweep.name} is now {self._route.model}. To go on with the sweep, name "
            "that judge or none."
        ]

    def _with_args(self, score: Score) -> Score:
        """Verdicts that name no arguments are taken to have the sweep's, which now change."""
        before = self._sweep.judge.get("args")
        is_implied = score.verdicts and score.rescored.judge_llm_args is None
        if not is_implied or before in (None, self._route.args):
            return score
        return score.noting(rescored=score.notes.get("rescored", {}) | {"judge_llm_args": before})

    def _refuse_a_part(self, store: Store) -> None:
        chosen = {episode.episode_id for episode in self._chosen}
        judged = judged_by(Results(store), self._sweep).items()
        if others := sum(key not in chosen and judge != self._judge for key, judge in judged):
            raise InputError(
                f"A sweep has one judge, and this would leave {counted(others, 'episode')} of "
                f"{self._sweep.name!r} with another. Move all of it, with --name "
                f"{shlex.quote(self._sweep.name)} and no other filter."
            )
