"""The digests that name an episode. They are part of the store's format.

A plan makes them from the settings, and `rename` makes them again from what the store holds.
"""

from collections.abc import Mapping

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import PLAIN, TEXT, UserProfile
from seatau_harness.store.values import digest_of


def condition_identity(
    cell: CellId,
    cell_digest: str,
    protocol: str,
    label: str,
    contestant: Json,
    user: UserProfile,
    user_args: Json | None,
    prompts: Mapping[str, str],
) -> str:
    """Return what a run's episodes share. `prompts` are digests, under their `prompt_names`."""
    channel = [] if user.channel == TEXT else [user.channel]
    speaker = None if user.is_absent else [user.user_llm, user_args, *channel]
    return digest_of([list(cell), cell_digest, protocol, [label, contestant, speaker], prompts])


def prompt_names(cell: CellId, agent_strategy: str, user: UserProfile) -> dict[str, str]:
    """Return the name of each text that a run adds to its cell's, by whose text it is."""
    names = {"agent": f"agent {agent_strategy}"}
    if not user.is_absent:
        names["user"] = f"user {user.user_strategy}"
    if user.persona != PLAIN:
        names["persona"] = f"persona {user.persona} in {cell}"
    if user.channel != TEXT:
        names["channel"] = channel_name(cell, user.channel)
    return names


def channel_name(cell: CellId, channel: str) -> str:
    """Return the name of a channel's instructions, voice and line in this cell."""
    return f"channel {channel} in {cell}"


def episode_identity(condition: str, task_digest: str, trial: int, seed: int | None) -> str:
    return digest_of([condition, task_digest, trial, seed])


def episode_id(sweep: str, identity: str) -> str:
    return digest_of([sweep, identity])


def imported_id(
    sweep: str,
    cell: CellId,
    label: str,
    user: UserProfile,
    slot: tuple[str, int],
    *,
    is_first: bool = True,
) -> str:
    """`slot` is the task and the trial. The id is the identity too, so no calls are shared.

    The first user to fill a slot is known by its strategy alone, as in formats 1 and 2.
    """
    who = user.user_strategy if is_first else list(user)
    return digest_of([sweep, list(cell), label, who, slot])
