"""The `episodes` table."""

from collections.abc import Iterator

from seatau_harness.common.jsontext import Json
from seatau_harness.results.episode import simulated_contestants
from seatau_harness.store.records import Sweep, Totals, total_cost
from seatau_harness.store.store import Store

_ROLES = ("agent", "user", "judge")
_TOKENS = [name for name in Totals._fields if name.endswith("tokens")]
_FAILURE = ("failure_mode", "failure_tool", "failure_argument")


def episodes(store: Store, sweep: Sweep) -> Iterator[Json]:
    totals = store.totals(sweep.name)
    stored = store.episodes(sweep.name)
    simulated = simulated_contestants(stored)
    for episode in stored:
        plan = episode.plan
        by_role = [totals.get((plan.identity, role), Totals()) for role in _ROLES]
        row = episode.columns._asdict() | Totals.sum(by_role)._asdict()
        row |= {f"{role}_cost": total.cost for role, total in zip(_ROLES, by_role, strict=True)}
        if sweep.origin != "sweep":
            row |= _as_published(episode.original, row)
        row["warnings"] = episode.warnings
        if failure := episode.failure:
            row |= zip(_FAILURE, failure, strict=True)
        if plan.domain == "banking_knowledge":
            row["retrieval_config"] = sweep.retrieval.get("retrieval_config")
        row["early_stop"] = bool(episode.early_stop)
        row["protocol"], row["edition"] = sweep.protocol, sweep.edition
        row["simulated"] = (plan.agent_label, plan.user_strategy) in simulated
        yield row


def _as_published(original: Json, summed: Json) -> Json:
    """An imported file may give an episode's costs without its calls, or neither."""
    costs = {f"{role}_cost": original.get(f"{role}_cost") for role in ("agent", "user")}
    tokens = {name: summed[name] or None for name in _TOKENS}
    return costs | tokens | {"cost": total_cost([*costs.values(), summed["judge_cost"]])}
