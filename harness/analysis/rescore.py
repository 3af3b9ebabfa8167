"""Scoring stored transcripts again, with no call to an agent or a user.

A stored score is replaced only by a whole new one: when scoring fails, the old score stays.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from seatau_harness.analysis.judge_move import JudgeMove
from seatau_harness.analysis.passes import PassSummary, each_sweep, judge_of, work_through
from seatau_harness.analysis.score_changes import ScoreChanges
from seatau_harness.analysis.unscorable import unscorable
from seatau_harness.common.errors import InputError
from seatau_harness.common.wording import counted
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.metrics.languages.language import LanguageDetector, find_detector_file
from seatau_harness.metrics.rewards.score import Score
from seatau_harness.providers.routing.routes import resolve
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.results.judges import NO_JUDGE, judged_by
from seatau_harness.results.provenance import mixed_judges
from seatau_harness.results.reader import Results
from seatau_harness.scoring.stored import Rescorer, as_published, relabelled
from seatau_harness.settings.episodes import ScoreSettings
from seatau_harness.settings.models import Model
from seatau_harness.store.rows import score_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep
from seatau_harness.studies.sweep_pack import pack_of

NO_DETECTOR = (
    "There is no fastText model. Get one with `seatau-harness data fetch`, or name one with "
    "--lid-model."
)


async def rescore_store(settings: ScoreSettings) -> PassSummary:
    with Results(settings.store, settings) as results:
        path = find_detector_file(settings.lid_model)
        if path is None and settings.stage == "languages":
            raise InputError(NO_DETECTOR)
        model = LanguageDetector(path) if path else None
        # All that could be refused is looked at before anything is changed.
        works = [_Rescoring(results, sweep, model, settings) for sweep in results.sweeps()]
        return await each_sweep(works, settings, None if settings.dry_run else settings.store)


class _Rescoring:
    def __init__(
        self,
        results: Results,
        sweep: Sweep,
        detector: LanguageDetector | None,
        settings: ScoreSettings,
    ) -> None:
        self.sweep, self._detector, self._settings = sweep, detector, settings
        store, chosen = results.store, results.episodes(sweep)
        played = [one for one in chosen if one.termination_reason]
        self.episodes: Sequence[StoredEpisode] = played
        self._move: JudgeMove | None = None
        self._rescorer: Rescorer | None = None
        self._to_judge: set[StoredEpisode] = set()
        unfinished, has_rewards = len(chosen) - len(played), settings.stage == "all"
        self._changes = ScoreChanges(
            self.sweep.name, len(played), unfinished, settings.dry_run, has_rewards
        )
        self._skipped: set[StoredEpisode] = set()
        if has_rewards and played and not settings.published:
            self._skipped, warnings = unscorable(store, played)
            self._changes.warnings += warnings
            self._changes.total -= len(self._skipped)
            if scorable := [one for one in played if one not in self._skipped]:
                self._refuse_two_rules(results, scorable)
                self._prepare_rewards(store, scorable)

    def _refuse_two_rules(self, results: Results, episodes: list[StoredEpisode]) -> None:
        """Refuse to count NL assertions in one part of a sweep and leave them out in another."""
        counts, name = self._settings.nl_assertions, self.sweep.name
        chosen = {one.episode_id for one in episodes}
        judged = judged_by(results.whole(), self.sweep)
        unlike = {key for key, judge in judged.items() if (judge != NO_JUDGE) != counts}
        if unlike & chosen and (others := unlike - chosen):
            raise InputError(
                f"A sweep is scored by one rule, and this would leave "
                f"{counted(len(others), 'episode')} of {name!r} "
                f"{'without' if counts else 'with'} their NL assertions. Score all of it, "
                f"with --name {shlex.quote(name)} and no other filter."
            )

    def _prepare_rewards(self, store: Store, episodes: list[StoredEpisode]) -> None:
        settings, name = self._settings, self.sweep.name
        pack = pack_of(self.sweep, settings.data, is_named="data" in settings.model_fields_set)
        judge = Model(model=settings.judge_llm) if settings.judge_llm else judge_of(self.sweep)
        update = {"args": judge.args | settings.judge_llm_args, "api_base": settings.judge_api_base}
        route = resolve("judge", judge.model_copy(update=update), settings)
        self._rescorer = Rescorer(store, episodes, pack, route, settings)
        if settings.judges_again and not settings.dry_run:
            self._move = JudgeMove(store, self.sweep, self.episodes, route)
        if changed := self._rescorer.changed_cells:
            problem = (
                f"The pack {pack.location} is not the one that {name!r} was played on: "
                f"{counted(len(changed), 'cell')} of it, such as {changed[0]}, changed."
            )
            if settings.tasks == "stored":
                advice = "Name that one with --data, or give --tasks pack to score against this."
                raise InputError(f"{problem} {advice}")
            self._changes.warnings.append(f"warning: {problem}")
        self._to_judge = set(filter(self._rescorer.needs_judge, episodes))
        if self._to_judge and route.configuration_error and not settings.dry_run:
            raise InputError(
                f"The judge is needed for {counted(len(self._to_judge), 'episode')} of {name!r}. "
                f"{route.configuration_error} "
                "--no-nl-assertions and --stage languages need no judge."
            )

    async def run(self, session: CallSession) -> PassSummary:
        judge = None
        if self._rescorer:
            session.write(list(self._rescorer.task_rows.values()))
            if self._to_judge and not self._settings.dry_run:
                session.add([judge := self._rescorer.judge])
        rescore = partial(self._rescore, session)
        paid = await work_through(session, self.episodes, rescore, self._changes.progress, judge)
        if self._move:
            is_answered = not self._to_judge or not self._to_judge <= self._changes.failed
            if is_answered and self._changes.is_finished:
                self._changes.warnings += self._move.commit(session)
            else:
                return self._changes.held_back(paid, self._move.unchanged)
        if self._rescorer and session.store and session.writer:
            await session.writer.flushed()
            (sweep,) = session.store.sweeps([self.sweep.name])
            if mixture := mixed_judges(Results(session.store), sweep):
                self._changes.warnings.append(f"warning: {mixture}")
        if not self._detector and any(not episode.lid_model for episode in self.episodes):
            self._changes.warnings.append(f"warning: Languages are not scored. {NO_DETECTOR}")
        return self._changes.summary(paid)

    async def _rescore(self, session: CallSession, episode: StoredEpisode) -> None:
        new = old = episode.score
        detector = self._detector
        # A detector that was merely found fills gaps. Only one that was named replaces labels.
        may_label = not old.lid_model or self._settings.lid_model
        if detector and may_label and old.lid_model != detector.name:
            new = relabelled(episode, detector)
            self._changes.relabelled[detector.name] += 1
        try:
            new = await self._reward(session, episode, new)
        finally:  # new labels are kept even if the judge is stopped
            if new != old and self._move:
                self._move.hold(episode, new)
            elif new != old:
                session.write([score_row(episode.plan.episode_id, new)])

    async def _reward(self, session: CallSession, episode: StoredEpisode, old: Score) -> Score:
        rescorer, ask = self._rescorer, None
        if episode in self._skipped:
            return as_published(episode, old)
        if not rescorer:
            new = as_published(episode, old) if self._settings.published else old
            self._changes.record(episode, new)
            return new
        if episode in self._to_judge:
            if self._settings.dry_run:
                self._changes.awaiting[rescorer.judge.model] += 1
                return old
            ask = session.journal(episode.plan.identity).asker(rescorer.judge)
        new = await rescorer.rescored(episode, old, ask)
        if new.fault:
            self._changes.failures.append((episode, new.fault))
            return old if old.info else replace(old, fault=new.fault)
        self._changes.record(episode, new)
        return new
