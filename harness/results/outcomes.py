"""Reading a sweep's played episodes for the comparison of its hosts, moments and runs."""

from array import array
from bisect import bisect_right
from collections import defaultdict, namedtuple
from collections.abc import Iterator
from typing import Any, cast

from seatau_harness.common.jsontext import decode
from seatau_harness.common.wording import counted
from seatau_harness.metrics.stats.outliers import BAD_REPLY, Observation, Outlier, Trail
from seatau_harness.results import fact_table
from seatau_harness.results.symptoms import checksum
from seatau_harness.store.rows import PLAN_COLUMNS, Row, unpack_messages
from seatau_harness.store.schema import Planned, Transcripts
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
    shards = defaultdict(list)
    for shard, tasks in sweep.shards.items():
        for task in tasks:
            shards[shard.partition(" ")[0], task].append(shard)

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
                shards=shards.get((plans[run], f"{plan.domain} {plan.task_id}"), ()),
            )

    return list(outcomes()), new


def evidence_of(store: Store, outlier: Outlier) -> str:
    """Return a sentence that counts an outlier's symptom, in its group and in the others."""
    symptom = outlier.symptom

    def shows(one: Observation) -> bool:
        if symptom == BAD_REPLY:
            return one.trails[outlier.owner].first_bad is not None
        return one.has(symptom)

    hit = list(filter(shows, outlier.group))
    if isinstance(what := symptom, int):
        messages = store.body(Transcripts, hit[0].episode_id, unpack_messages)
        text = next(m.content for m in messages if m.content and checksum(m.content) == symptom)
        what = f"had the reply {text[:80]!r}"
    return (
        f"{len(hit):,} of {counted(len(outlier.group), 'episode')} {what}, against "
        f"{sum(map(shows, outlier.others)):,} of {len(outlier.others):,} others."
    )


def _route_name(role: str, plan: Planned) -> str:
    return {"agent": f"agent {plan.agent_label}", "user": f"user {plan.user_llm}"}.get(role, role)
