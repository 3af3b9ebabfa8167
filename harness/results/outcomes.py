"""Reading a sweep's played episodes for the comparison of its hosts, moments and runs."""

from array import array
from bisect import bisect_right
from collections import namedtuple
from collections.abc import Iterator
from typing import Any, cast

from seatau_harness.common.jsontext import decode
from seatau_harness.metrics.outliers import Observation, Trail
from seatau_harness.results import fact_table
from seatau_harness.store.rows import PLAN_COLUMNS, Row
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store
from seatau_harness.store.values import Sweep

_FACTS = ("observed", "started_at", "duration", "redone", "redone_by_outcome")
_Facts = cast("Any", namedtuple("_Facts", _FACTS))
_PLAYED = f"""SELECT f.stamp IS e.stamp AND f.rules IS ?,
        (SELECT count(*) FROM attempts a WHERE a.episode_id = e.episode_id AND reason IS NULL),
        {", ".join([*(f"f.{name}" for name in _FACTS), *(f"e.{name}" for name in PLAN_COLUMNS)])}
    FROM episodes e JOIN transcripts USING (episode_id) LEFT JOIN facts f USING (episode_id)
    WHERE e.sweep = ?"""


def read_outcomes(store: Store, sweep: Sweep) -> tuple[list[Observation], list[Row]]:
    """Return the outcomes, and the rows of the facts that had to be worked out for them.

    Episodes that were redone because of their outcome are no fair sample, and are left out.
    """
    stored = store.query(_PLAYED, fact_table.rules_version(), sweep.name)
    ids = 2 + len(_FACTS) + PLAN_COLUMNS.index("episode_id")
    pages = fact_table.fact_pages(store, [row[ids] for row in stored if not row[0]])
    new = [row for page in pages for row in page]
    fresh = {row.values[0]: [row.values[row.columns.index(n)] for n in _FACTS] for row in new}
    starts, plans = [start for start, _ in sweep.runs], ["", *(plan for _, plan in sweep.runs)]

    def outcomes() -> Iterator[Observation]:
        for _, redos, *values in stored:
            plan = Planned(**dict(zip(PLAN_COLUMNS, values[len(_FACTS) :], strict=True)))
            facts = _Facts._make(fresh.get(plan.episode_id) or values[: len(_FACTS)])
            if not facts.observed or facts.redone_by_outcome:
                continue
            began, symptoms, trails, texts = decode(facts.observed)
            run = bisect_right(starts, began)
            yield Observation(
                episode_id=plan.episode_id,
                contestant=plan.agent_label,
                condition=(plan.cell, plan.user),
                task=(plan.domain, plan.task_id),
                batch=(plans[run], redos),
                run=run,
                attempt=facts.redone,
                began=began,
                ended=(facts.started_at or began) + (facts.duration or 0.0),
                symptoms=None if symptoms is None else frozenset(symptoms),
                trails={
                    _route_name(role, plan): Trail(hosts, first_bad, array("I", said))
                    for role, (hosts, first_bad, said) in trails.items()
                },
                texts=array("I", texts),
            )

    return list(outcomes()), new


def _route_name(role: str, plan: Planned) -> str:
    return {"agent": f"agent {plan.agent_label}", "user": f"user {plan.user_llm}"}.get(role, role)
