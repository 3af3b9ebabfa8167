"""A stored episode's score, made again.

Verdicts are carried over with the name of their judge. They are used only for the assertions that
they were given on.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from seatau_harness.common.asking import Ask
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.messages import Side
from seatau_harness.domains.retrieval import Retrieval
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.protocol import Repairs
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.languages.language import (
    LanguageDetector,
    label_turns,
    language_correctness,
)
from seatau_harness.metrics.rewards.checks import ScoringError
from seatau_harness.metrics.rewards.judge import judged_assertions, needs_judge
from seatau_harness.metrics.rewards.score import Rescored, Score, stopped_early
from seatau_harness.providers.routing.routes import Route
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.scoring.episode import Judge, fault_of, score_episode
from seatau_harness.scoring.rewording import in_our_words
from seatau_harness.settings.episodes import ScoreSettings
from seatau_harness.store.rows import Row, document_row
from seatau_harness.store.store import Store
from seatau_harness.store.values import UNKNOWN

OLDER_FORMAT = "tau-bench"


def cell_of(episode: StoredEpisode, pack: Pack) -> Cell:
    """The episode's cell, as this pack has it."""
    repairs, components = Repairs.of(episode.sweep.protocol), episode.context.components
    pack = pack.under(episode.sweep.edition)
    return compile_cell(
        pack, episode.plan.cell, repairs=repairs, components=components,
        retrieval=Retrieval(**episode.sweep.retrieval),
        sound_scoring=episode.sweep.has_sound_scoring,
    )  # fmt: skip


class Rescorer:
    """For some played episodes of one sweep."""

    def __init__(
        self,
        store: Store,
        episodes: Sequence[StoredEpisode],
        pack: Pack,
        judge: Route,
        settings: ScoreSettings,
    ) -> None:
        self.judge = judge
        self.task_rows: dict[str, Row] = {}  # the pack's tasks, for the scores that name them
        self._store, self._settings = store, settings
        self._packs_task = cache(self._task_in_pack)
        samples = {(one.plan.cell, one.plan.context_digest): one for one in episodes}
        self._cells = {key: cell_of(episode, pack) for key, episode in samples.items()}
        played = episodes[0].sweep.cells
        self.changed_cells: list[CellId] = [
            c.id for c in self._cells.values() if played.get(str(c.id), c.digest) != c.digest
        ]

    def needs_judge(self, episode: StoredEpisode) -> bool:
        assert episode.termination_reason
        try:
            _, task = self._task(episode)
        except ScoringError:
            return False
        if not self._settings.nl_assertions or not needs_judge(task, episode.termination_reason):
            return False
        old, assertions = episode.score, judged_assertions(task)
        judged = self._store.task(old.rescored.judged_task_digest or episode.plan.task_digest)
        given_on = judged.evaluation_criteria and judged.evaluation_criteria.nl_assertions
        if given_on != assertions or len(old.verdicts) != len(assertions):
            return True
        args = old.rescored.judge_llm_args
        args = episode.sweep.judge.get("args") if args is None else args
        is_same_judge = (old.judge_llm, args) == (self.judge.model, self.judge.args)
        return self._settings.judges_again and not is_same_judge

    async def rescored(self, episode: StoredEpisode, old: Score, ask: Ask | None) -> Score:
        """With `ask`, the judge is asked. Language scores stay as they are."""
        assert episode.termination_reason
        cell, messages = self._cell(episode), episode.messages
        try:
            digest, task = self._task(episode)
            other_task = digest if digest != episode.plan.task_digest else None
            counts_verdicts = self._settings.nl_assertions or not judged_assertions(task)
            if episode.sweep.is_imported:
                has_our_records = episode.sweep.origin != OLDER_FORMAT
                messages = in_our_words(cell, task, messages, compares_facts=has_our_records)
            task = task if counts_verdicts else _without_verdicts(task)
        except Exception as error:  # a file's own task, or a plug-in's domain, may hold anything
            return Score(fault=fault_of(error))
        how = old.rescored._replace(task_digest=other_task, nl_assertions=counts_verdicts)
        judge = Judge(self.judge.model, ask) if ask else None
        if judge:
            args = self.judge.args if self.judge.args != episode.sweep.judge.get("args") else None
            how = how._replace(judged_task_digest=other_task, judge_llm_args=args)
        new = await score_episode(
            cell, task, messages, episode.termination_reason, judge=judge, earlier=old
        )
        usual = Rescored._field_defaults
        if unusual := {key: value for key, value in how._asdict().items() if value != usual[key]}:
            new = new.noting(rescored=unusual)
        return replace(
            new,
            agent_language_correctness=old.agent_language_correctness,
            user_language_correctness=old.user_language_correctness,
        )

    def _cell(self, episode: StoredEpisode) -> Cell:
        return self._cells[episode.plan.cell, episode.plan.context_digest]

    def _task(self, episode: StoredEpisode) -> tuple[str, Task]:
        if self._settings.tasks == "stored":
            return episode.plan.task_digest, episode.task
        return self._packs_task(self._cell(episode), episode.plan.task_id)

    def _task_in_pack(self, cell: Cell, task_id: str) -> tuple[str, Task]:
        try:
            task = cell.task(task_id)
        except InputError:
            raise ScoringError(
                f"The pack has no usable {cell.id.domain} task {task_id!r}"
            ) from None
        digest, self.task_rows[digest] = document_row(task.model_dump(mode="json"))
        return digest, task


def relabelled(episode: StoredEpisode, detector: LanguageDetector) -> Score:
    """With this detector's labels and language scores. It takes no pack, and changes no reward."""
    messages, context = episode.messages, episode.context
    labels = label_turns(detector, messages)
    first = int(episode.is_greeted and Repairs.of(episode.sweep.protocol).unscored_greeting)

    def counts(side: Side) -> Json:
        return language_correctness(
            messages, labels, side, context.labels_of(side), first_turn=first
        )

    expected = (
        episode.plan.language if "agent_system" in context.components else context.agent_labels[0]
    )
    agent: Json = {"expected_language": expected} | counts("assistant")
    return replace(
        episode.score.noting(language_correctness=agent),
        labels=labels,
        agent_language_correctness=agent["score"],
        user_language_correctness=counts("user")["score"],
        lid_model=detector.name,
    )


def as_published(episode: StoredEpisode, old: Score) -> Score:
    """With the reward and checks that an imported file gave. Language scores stay."""
    if episode.published_reward is None or not (original := episode.original):
        return old
    new = replace(old, info=original["reward_info"], differences=[], fault=None)
    if old.lid_model:
        new = new.noting(language_correctness=old.notes.get("language_correctness"))
    if new.info == old.info:
        return old
    the_files = UNKNOWN if new.verdicts else None
    judge_llm = old.judge_llm if new.verdicts == old.verdicts else the_files
    return replace(new, early_stop=stopped_early(episode.messages, new.info), judge_llm=judge_llm)


def _without_verdicts(task: Task) -> Task:
    criteria = task.evaluation_criteria
    assert criteria
    if not (basis := [name for name in criteria.reward_basis if name != "NL_ASSERTION"]):
        raise ScoringError("Without its NL assertions, the task checks nothing")
    changed = criteria.model_copy(update={"reward_basis": basis})
    return task.model_copy(update={"evaluation_criteria": changed})
