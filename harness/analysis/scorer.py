"""One stored episode's reward, made again.

Verdicts are carried over with the name of their judge, even where they no longer count. They are
used only for the assertions that they were given on.
"""

from collections.abc import Sequence
from dataclasses import replace

from seatau_harness.analysis.scoring import Scoring, noting
from seatau_harness.analysis.select import Chosen, cell_id
from seatau_harness.analysis.stored import Documents, Rescored
from seatau_harness.common.asking import Ask
from seatau_harness.common.errors import InputError
from seatau_harness.domains.messages import Message
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cell import Cell, CellId, compile_cell
from seatau_harness.localization.pack import Pack
from seatau_harness.localization.protocol import Repairs
from seatau_harness.metrics.judge import judge, judged_assertions, needs_judge
from seatau_harness.metrics.reward import ScoringError, score
from seatau_harness.providers.routes import Route
from seatau_harness.scoring.episode import stopped_early
from seatau_harness.settings.episodes import ScoreSettings
from seatau_harness.store.records import Episode, Planned
from seatau_harness.store.rows import Row, document_row

OLDER_FORMAT = "tau-bench"


class Scorer:
    """For some played episodes of one sweep."""

    def __init__(
        self,
        chosen: Chosen,
        documents: Documents,
        pack: Pack,
        route: Route,
        settings: ScoreSettings,
    ) -> None:
        self.route = route  # the judge's
        self.task_rows: dict[str, Row] = {}  # the pack's tasks, for the scores that name them
        self._sweep, self._documents, self._settings = chosen.sweep, documents, settings
        self._pack = pack
        self._cells: dict[tuple[CellId, str], Cell] = {}
        self._pack_tasks: dict[tuple[Cell, str], tuple[str, Task]] = {}
        for episode in chosen.episodes:
            cell, task_id = self._cell(episode.plan), episode.plan.task_id
            if settings.tasks == "pack" and (cell, task_id) not in self._pack_tasks:
                self._take_from_pack(cell, task_id)

    @property
    def changed_cells(self) -> list[CellId]:
        """Those whose policy, tools or data are not what the episodes were played on."""
        played = self._sweep.cells
        cells = self._cells.values()
        return [c.id for c in cells if played.get(str(c.id), c.digest) != c.digest]

    def needs_judge(self, episode: Episode, old: Scoring) -> bool:
        assert episode.termination_reason
        try:
            _, task = self._task(episode.plan)
        except ScoringError:
            return False
        if not self._settings.nl_assertions or not needs_judge(task, episode.termination_reason):
            return False
        made, assertions = Rescored.of(old.reward_info), judged_assertions(task)
        judged = self._documents.task(made.judged_task_digest or episode.plan.task_digest)
        given_on = judged.evaluation_criteria and judged.evaluation_criteria.nl_assertions
        if given_on != assertions or len(old.verdicts) != len(assertions):
            return True
        args = self._sweep.judge.get("args") if made.judge_llm_args is None else made.judge_llm_args
        is_same_judge = (old.judge_llm, args) == (self.route.model, self.route.args)
        return self._settings.judges_again and not is_same_judge

    async def rescored(
        self, episode: Episode, old: Scoring, messages: Sequence[Message], ask: Ask | None
    ) -> Scoring:
        """With `ask`, the judge is asked. Raises `ScoringError` and `Unanswered`."""
        plan, termination = episode.plan, episode.termination_reason
        assert termination
        cell, (digest, task) = self._cell(plan), self._task(plan)
        other_task = digest if digest != plan.task_digest else None
        counts_verdicts = self._settings.nl_assertions or not judged_assertions(task)
        made = Rescored.of(old.reward_info)
        made = made._replace(task_digest=other_task, nl_assertions=counts_verdicts)
        replayed = messages
        if self._sweep.origin == OLDER_FORMAT:
            replayed = _in_todays_words(cell, task, messages)
        if not counts_verdicts:
            task = _without_verdicts(task)

        verdicts, judge_llm = old.verdicts, old.judge_llm
        if ask:
            verdicts, judge_llm = await judge(ask, cell, task, messages), self.route.model
            args = self.route.args if self.route.args != self._sweep.judge.get("args") else None
            made = made._replace(judged_task_digest=other_task, judge_llm_args=args)
        labels = old.labels if old.lid_model else None
        result = score(cell, task, replayed, termination, verdicts=verdicts, labels=labels)

        info = noting(result.info, made.to_json())
        if verdicts:
            info["nl_assertions"] = verdicts
        new = replace(old, reward_info=info, differences=result.differences, fault=None)
        return replace(new, early_stop=stopped_early(messages, info), judge_llm=judge_llm)

    def _cell(self, plan: Planned) -> Cell:
        key = (cell_id(plan), plan.context_digest)
        if key not in self._cells:
            self._cells[key] = compile_cell(
                self._pack,
                key[0],
                repairs=Repairs.of(self._sweep.protocol),
                components=self._documents.context(plan.context_digest).components,
            )
        return self._cells[key]

    def _take_from_pack(self, cell: Cell, task_id: str) -> None:
        try:
            task = cell.task(task_id)
        except InputError:  # only the episodes of this task are left as they are
            return
        digest, self.task_rows[digest] = document_row(task.model_dump(mode="json"))
        self._pack_tasks[cell, task_id] = (digest, task)

    def _task(self, plan: Planned) -> tuple[str, Task]:
        if self._settings.tasks == "stored":
            return plan.task_digest, self._documents.task(plan.task_digest)
        if found := self._pack_tasks.get((self._cell(plan), plan.task_id)):
            return found
        raise ScoringError(f"The pack has no usable {plan.domain} task {plan.task_id!r}")


def _without_verdicts(task: Task) -> Task:
    criteria = task.evaluation_criteria
    assert criteria
    if not (basis := [name for name in criteria.reward_basis if name != "NL_ASSERTION"]):
        raise ScoringError("Without its NL assertions, the task checks nothing")
    changed = criteria.model_copy(update={"reward_basis": basis})
    return task.model_copy(update={"evaluation_criteria": changed})


def _in_todays_words(cell: Cell, task: Task, messages: Sequence[Message]) -> list[Message]:
    """The older tools worded their replies differently, so only a write's success must agree."""
    environment, reworded = cell.environment(task), list(messages)
    for turn, message in enumerate(messages):
        for place, call in enumerate(message.tool_calls, turn + 1):
            tool = cell.domain.tool(call.name)
            if tool and tool.kind == "write" and place < len(messages):
                result, recorded = environment.execute(call), messages[place]
                if recorded.role == "tool" and result.error == recorded.error:
                    reworded[place] = replace(recorded, content=result.content)
    return reworded
