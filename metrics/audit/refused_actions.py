"""Expected actions that their own tool refuses, as for a date in another spelling.

The expected state then lacks the action's effect, so an agent that does nothing may pass.
"""

from collections.abc import Iterable

from seatau_harness.common.wording import listed
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.audit.scoring import failing_actions

TITLE = (
    "Expected actions that their tool refuses. An agent that does nothing may pass these tasks "
    "(`seatau-harness audit` tells more):"
)


def refused_actions(tasks: Iterable[tuple[Cell, Task]], most: int) -> list[str]:
    """A notice that lists the first few, if there are any."""
    # Cells share their task objects.
    distinct = {(cell.id.domain, id(task)): (cell, task) for cell, task in tasks}
    lines = dict.fromkeys(
        f"{cell.id.domain} task {task.id}: {finding.message}"
        for cell, task in distinct.values()
        for finding in failing_actions(cell, [task], reads=False)
        if finding.severity == "error"
    )
    return [listed(TITLE, list(lines), most)] if lines else []
