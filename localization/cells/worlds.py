"""The states that tasks start from and should end in, worked out once for all cells of a pack."""

from collections import OrderedDict
from collections.abc import Callable

from seatau_harness.domains.domain import Databases, Domain
from seatau_harness.domains.environment import Environment, ToolMapping
from seatau_harness.domains.tasks import Task

_STATES_KEPT = 1024  # for each database; the paper's matrix needs at most 228


class Worlds:
    """One domain on one language's databases."""

    def __init__(self, domain: Domain, databases: Databases) -> None:
        self._domain = domain
        self._databases = databases
        self._states: OrderedDict[object, tuple[Task, Environment]] = OrderedDict()

    def start(self, task: Task, mapping: ToolMapping | None, *, solo: bool) -> Environment:
        def initialized() -> Environment:
            environment = Environment(self._domain, self._databases, solo=solo, mapping=mapping)
            environment.initialize(task)
            return environment

        fork = self._state("start", task, (mapping, solo), initialized).fork()
        fork.solo, fork.mapping = solo, mapping
        return fork

    def expected(self, task: Task, mapping: ToolMapping | None) -> Environment:
        def performed() -> Environment:
            environment = self.start(task, mapping, solo=False)
            environment.perform(task.actions)
            return environment

        return self._state("expected", task, mapping, performed)

    def _state(
        self, kind: str, task: Task, setting: object, make: Callable[[], Environment]
    ) -> Environment:
        # By identity, because a result file may bring another task under a known id. Only a
        # history's calls go through the mapping, so other tasks' states suit every cell.
        has_history = task.initial_state and task.initial_state.message_history
        key = (kind, id(task), setting if has_history else None)
        entry = self._states.pop(key, None) or (task, make())  # holding the task keeps its id
        self._states[key] = entry
        if len(self._states) > _STATES_KEPT:
            self._states.popitem(last=False)
        return entry[1]
