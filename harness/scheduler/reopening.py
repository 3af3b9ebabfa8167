"""Reopens the zeros that store format 1 holds without evidence, so that a resume plays them on."""

from collections.abc import Callable

from sqlalchemy import bindparam, delete, update
from sqlmodel import col

from seatau_harness.common.wording import counted
from seatau_harness.providers.responses.evidence import lacks_evidence
from seatau_harness.scheduler.plan import Plan
from seatau_harness.store.schema import Call, Calls, Episodes, Transcripts
from seatau_harness.store.store import Store, of_sweep
from seatau_harness.studies.attempts import STAGE_TABLES


def reopen_unproven(store: Store, plan: Plan, notify: Callable[[str], None]) -> bool:
    """True if there were any. Only episodes that this run will play are touched."""
    sweep = plan.settings.name
    unchecked = (
        of_sweep(sweep, Episodes.episode_id, *Calls.columns())
        .join(Calls, col(Calls.owner) == Episodes.identity)
        .where(col(Transcripts.fault_role) == "agent", col(Transcripts.fault) == Calls.fault)
        .where(col(Transcripts.termination_reason).is_not(None), col(Calls.sweep) == sweep)
        .where(col(Calls.confirmed).is_(None), ~col(Calls.rejected))
    )
    asked = {episode.episode_id for episode in plan.asked}
    found = [
        {"key": row.episode_id, "call": row.id}
        for row in store.read(unchecked)
        if row.episode_id in asked and lacks_evidence(Call(**row._asdict()))
    ]
    if not found:
        return False
    with store.transaction():
        store.execute(update(Calls).filter_by(id=bindparam("call")).values(rejected=True), found)
        for table in STAGE_TABLES:
            store.execute(delete(table).filter_by(episode_id=bindparam("key")), found)
    episodes = counted(len({one["key"] for one in found}), "episode")
    notify(
        f"Reopened {episodes} that an earlier version scored 0 without evidence that the fault was "
        "the agent's. Each goes on from its last good reply."
    )
    return True
