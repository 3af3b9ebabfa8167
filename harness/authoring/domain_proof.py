"""Proves a domain of one's own: every task is valid, and its expected actions score 1."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from seatau_harness.common.errors import InputError, Problems
from seatau_harness.domains.messages import ToolCall
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell, compile_cell
from seatau_harness.localization.cells.matrix import baseline_cell
from seatau_harness.localization.cells.sound_tasks import SoundTasks, sound_domain
from seatau_harness.localization.packs import layout
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.metrics.audit.plays import play_actions, play_nothing
from seatau_harness.metrics.rewards.judge import judged_assertions
from seatau_harness.metrics.rewards.rules import has_succeeded


@dataclass
class Proof:
    problems: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)  # the tasks whose expected actions score 1
    idle: list[str] = field(default_factory=list)  # those that an idle agent passes
    gullible: set[str] = field(default_factory=set)  # tools that lift a rule whatever they are told

    @contextmanager
    def noting(self, prefix: str = "") -> Iterator[None]:
        """Record what the block raises as problems, each once, and go on after it."""
        try:
            yield
        except InputError as error:
            found = error.problems if isinstance(error, Problems) else [str(error)]
            found = [one.removeprefix(prefix) for one in found]
            self.problems += [one for one in found if one not in self.problems]


def prove(pack: Pack, name: str) -> Proof:
    """Check all tasks, of every split, even if the domain's other files keep it from running."""
    proof, cell_id = Proof(), baseline_cell(pack, name)
    domain = sound_domain(pack, pack.domain(name))
    cell: Cell | None = None
    with proof.noting(f"{cell_id} cannot run. "):
        cell = compile_cell(pack, cell_id)
    if not pack.exists(layout.domain_file(domain.folder, layout.TASKS)):
        return proof
    with proof.noting():
        file = pack.task_file(name)
        tasks = SoundTasks(pack, domain, file, None)
        for key in file.ids:
            with proof.noting():
                task = tasks[key]
                if cell is None:
                    continue
                if failure := play_actions(cell, task).failure:
                    problem = f"its expected actions do not score 1. {failure.rstrip('.')}."
                    raise InputError(f"{file.name}, task {key!r}: {problem}")
                proof.passed.append(key)
                proof.gullible.update(_gullible(cell, task))
                if not play_nothing(cell, task).failure:
                    proof.idle.append(
                        key + " (if the judge agrees)" * bool(judged_assertions(task))
                    )
        for split in pack.splits(name):
            with proof.noting():
                pack.task_ids(name, split)
    return proof


def _gullible(cell: Cell, task: Task) -> Iterator[str]:
    """Yield the tools that a rule waits for, and that succeed with a wrong text as an argument."""
    awaited = {name for rule in task.rules for name in (rule.first, rule.until)}
    for action in (one for one in task.actions if one.name in awaited):
        for name, value in action.arguments.items():
            if isinstance(value, str):
                wrong = action.arguments | {name: value + "0"}
                call = ToolCall("1", action.name, wrong, action.requestor)
                if has_succeeded(cell.environment(task).execute(call)):
                    yield f"{action.name} with a wrong {name}"
