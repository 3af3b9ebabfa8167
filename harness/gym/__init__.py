"""Gymnasium environments in which the caller plays the agent or the user, and their async form.

Importing this package registers them, which is how Gymnasium reads `seatau_harness.gym:SeaTau-v0`.
"""

from seatau_harness.common.errors import InputError

try:
    import gymnasium
except ModuleNotFoundError:
    raise InputError("The environments need Gymnasium: install seatau-harness[gym].") from None

from seatau_harness.gym.arena import Arena
from seatau_harness.gym.env import SeaTauEnv
from seatau_harness.gym.episode import Episode, Step
from seatau_harness.gym.rewards import Outcome

__all__ = ["Arena", "Episode", "Outcome", "SeaTauEnv", "Step"]

for _id, _plays in ("SeaTau-v0", "agent"), ("SeaTauUser-v0", "user"):
    # Without wrappers, which would hide `fork` and the further arguments of `reset`.
    gymnasium.register(
        _id,
        f"{__name__}:SeaTauEnv",
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"plays": _plays},
    )
