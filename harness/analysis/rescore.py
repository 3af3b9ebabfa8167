"""Scoring stored transcripts again, with no call to an agent or a user.

A stored score is replaced only by a whole new one: when a redo fails, the old score stays.
"""

from dataclasses import replace
from functools import partial

from seatau_harness.analysis.passes import PassSummary, each_sweep, report_progress, spent_since
from seatau_harness.analysis.score_changes import ScoreChanges
from seatau_harness.analysis.scorer import Scorer
from seatau_harness.analysis.scoring import Scoring, relabelled, restored
from seatau_harness.analysis.select import Chosen, choose
from seatau_harness.analysis.stored import Documents, judge_of, pack_of
from seatau_harness.analysis.task_fit import misfit_warning
from seatau_harness.common.errors import InputError
from seatau_harness.common.wording import counted
from seatau_harness.domains.messages import Message
from seatau_harness.metrics.language import LanguageDetector, find_detector_file
from seatau_harness.metrics.reward import ScoringError
from seatau_harness.providers.coordinator import Unanswered
from seatau_harness.providers.rate_limiter import Stopped
from seatau_harness.providers.routes import resolve
from seatau_harness.providers.session import Session
from seatau_harness.settings.episodes import ScoreSettings
from seatau_harness.settings.models import Model
from seatau_harness.store.records import Episode, Fault
from seatau_harness.store.store import Store

NO_DETECTOR = (
    "There is no fastText model. Get one with `seatau-harness data fetch`, or name one with "
    "--lid-model."
)


async def rescore_store(settings: ScoreSettings) -> PassSummary:
    with Store(settings.store) as store:
        path = find_detector_file(settings.lid_model)
        if path is None and settings.stage == "languages":
            raise InputError(NO_DETECTOR)
        model = LanguageDetector(path) if path else None
        # All that could be refused is looked at before anything is changed.
        works = [_Rescoring(store, one, model, settings) for one in choose(store, settings)]
        return await each_sweep(works, settings, None if settings.dry_run else store.path)


class _Rescoring:
    def __init__(
        self, store: Store, chosen: Chosen, model: LanguageDetector | None, settings: ScoreSettings
    ) -> None:
        self.sweep = chosen.sweep
        self._store, self._documents = store, Documents(store)
        self._model, self._settings = model, settings
        self._episodes = [episode for episode in chosen.episodes if episode.termination_reason]
        self._scorer: Scorer | None = None
        self._to_judge: set[str] = set()
        unfinished, has_rewards = (
            len(chosen.episodes) - len(self._episodes),
            settings.stage == "all",
        )
        self._changes_made = ScoreChanges(
            self.sweep.name, len(self._episodes), unfinished, settings.dry_run, has_rewards
        )
        if has_rewards and self._episodes and not settings.published:
            self._prepare_rewards(Chosen(self.sweep, self._episodes))

    def _prepare_rewards(self, chosen: Chosen) -> None:
        settings, name = self._settings, self.sweep.name
        pack = pack_of(self.sweep, settings)
        judge = Model(model=settings.judge_llm) if settings.judge_llm else judge_of(self.sweep)
        update = {"args": judge.args | settings.judge_llm_args, "api_base": settings.judge_api_base}
        route = resolve("judge", judge.model_copy(update=update), settings)
        self._scorer = scorer = Scorer(chosen, self._documents, pack, route, settings)
        if changed := scorer.changed_cells:
            problem = (
                f"The pack {pack.location} is not the one that {name!r} was played on: "
                f"{counted(len(changed), 'cell')} of it, such as {changed[0]}, changed."
            )
            if settings.tasks == "stored":
                advice = "Name that one with --data, or give --tasks pack to score against this."
                raise InputError(f"{problem} {advice}")
            self._changes_made.warnings.append(f"warning: {problem}")
        if warning := misfit_warning(self._store, self._documents, chosen):
            self._changes_made.warnings.append(warning)
        self._to_judge = {
            episode.plan.episode_id
            for episode in chosen.episodes
            if scorer.needs_judge(episode, Scoring.stored(self._store, episode))
        }
        if self._to_judge and route.lacks and not settings.dry_run:
            raise InputError(
                f"The judge is needed for {counted(len(self._to_judge), 'episode')} of {name!r}. "
                f"{route.lacks} --no-nl-assertions and --stage languages need no judge."
            )

    async def run(self, session: Session) -> PassSummary:
        before, scorer, changes = session.coordinator.spent, self._scorer, self._changes_made
        if scorer:
            if self._to_judge and not self._settings.dry_run:
                session.add([scorer.route])
                await session.preflight({scorer.route: False})
            session.write(list(scorer.task_rows.values()))
        watch = partial(report_progress, session, changes.progress)
        await session.run(self._episodes, partial(self._redo, session), beside=watch)
        if not self._model and any(not episode.lid_model for episode in self._episodes):
            changes.warnings.append(f"warning: Languages are not scored. {NO_DETECTOR}")
        return changes.outcome(spent_since(before, session))

    async def _redo(self, session: Session, episode: Episode) -> None:
        plan = episode.plan
        messages = self._store.messages(plan.episode_id)
        new = old = Scoring.stored(self._store, episode)
        model = self._model
        # A model that was merely found fills gaps. Only one that was named replaces labels.
        if (
            model
            and old.lid_model != model.name
            and (not old.lid_model or self._settings.lid_model)
        ):
            new = relabelled(old, model, self.sweep, plan, self._documents, messages)
            self._changes_made.relabelled[model.name] += 1
        try:
            new = await self._reward(session, episode, new, messages)
        finally:  # new labels are kept even if the judge is stopped
            if new != old:
                session.write([new.row(plan.episode_id)])

    async def _reward(
        self, session: Session, episode: Episode, old: Scoring, messages: list[Message]
    ) -> Scoring:
        scorer, changes = self._scorer, self._changes_made
        if not scorer:
            if self._settings.published and episode.published_reward is not None:
                original = self._store.original(episode.plan.episode_id)
                old = restored(old, original["reward_info"], messages) if original else old
            changes.record(episode, old)
            return old
        ask = None
        if episode.plan.episode_id in self._to_judge:
            if self._settings.dry_run:
                changes.awaiting[scorer.route.model] += 1
                return old
            ask = session.journal(episode.plan.identity).asker(scorer.route)
        try:
            new = await scorer.rescored(episode, old, messages, ask)
        except Unanswered as error:
            fault = error.fault
        except Stopped:
            raise
        except Exception as error:  # a file's own task, or a plug-in's domain, may hold anything
            kind = "" if isinstance(error, ScoringError) else f"{type(error).__name__}: "
            fault = Fault("scoring", None, f"{kind}{error}")
        else:
            changes.record(episode, new)
            return new
        changes.failures.append((episode, fault))
        return old if old.reward_info else replace(old, fault=fault)
