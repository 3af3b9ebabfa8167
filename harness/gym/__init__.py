"""Gymnasium environments in which the caller plays the agent or the user, and their async form.

Importing this package registers them, which is how Gymnasium reads `seatau_harness.gym:SeaTau-v0`.
`Arena` works without Gymnasium.
"""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from seatau_harness.gym.arena import Arena
from seatau_harness.gym.episode import Episode, Step
from seatau_harness.gym.rewards import Outcome

if TYPE_CHECKING:
    from seatau_harness.gym.env import SeaTauEnv

__all__ = ["Arena", "Episode", "Outcome", "SeaTauEnv", "Step"]


def __getattr__(name: str) -> Any:
    if name != "SeaTauEnv":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from seatau_harness.gym.env import SeaTauEnv

    return SeaTauEnv


if find_spec("gymnasium"):
    import gymnasium

    for _id, _plays in ("SeaTau-v0", "agent"), ("SeaTauUser-v0", "user"):
        # Without wrappers, which would hide `fork` and the further arguments of `reset`.
        gymnasium.register(
            _id,
            f"{__name__}.env:SeaTauEnv",
            order_enforce=False,
            disable_env_checker=True,
            kwargs={"plays": _plays},
        )
