"""The digests that name an episode. They are part of the store's format.

A plan makes them from the settings, and `rename` makes them again from what the store holds.
"""

from collections.abc import Mapping

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.jsontext import Json
from seatau_harness.store.values import digest_of


def condition_identity(
    cell: CellId,
    cell_digest: str,
    protocol: str,
    label: str,
    contestant: Json,
    user: tuple[str, Json] | None,
    prompts: Mapping[str, str],
) -> str:
    """`user` is the simulated user's model and arguments. `prompts` are digests, by strategy."""
    return digest_of([list(cell), cell_digest, protocol, [label, contestant, user], prompts])


def episode_identity(condition: str, task_digest: str, trial: int, seed: int | None) -> str:
    return digest_of([condition, task_digest, trial, seed])


def episode_id(sweep: str, identity: str) -> str:
    return digest_of([sweep, identity])


def imported_id(
    sweep: str, cell: CellId, label: str, user_strategy: str | None, slot: tuple[str, int]
) -> str:
    """`slot` is the task and the trial. The id is the identity too, so no calls are shared."""
    return digest_of([sweep, list(cell), label, user_strategy, slot])
