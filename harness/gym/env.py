"""A Gymnasium environment over an arena. It plays one episode at a time."""

import copy
import string
from typing import Any, Self

from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.domains.tasks import Task
from seatau_harness.gym.actions import Action
from seatau_harness.gym.arena import SEEDS
from seatau_harness.gym.blocking import BlockingArena, finished
from seatau_harness.gym.episode import Episode

try:
    import gymnasium
except ModuleNotFoundError:
    raise InputError("The environments need Gymnasium: install seatau-harness[gym].") from None

CHOICES = ("task_index", "task_id", "task", "cell")


class AnyText(gymnasium.Space[Any]):
    """Text in any script and of any length, which Gymnasium's `Text` cannot describe."""

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(self.np_random.choice(list(string.ascii_letters), 12))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class AnyAction(AnyText):
    def contains(self, x: Any) -> bool:
        return isinstance(x, str | dict | list | tuple)


class SeaTauEnv(gymnasium.Env[str, Action]):
    """Takes the arguments of `Arena`. Its forks share its connections, limits and cache."""

    def __init__(self, render_mode: None = None, **options: Any) -> None:
        self.arena = BlockingArena(**options)
        self.observation_space = AnyText()
        self.action_space = AnyAction()
        self._is_fork = False
        self._episode: Episode | None = None

    def __len__(self) -> int:
        return len(self.arena)

    @property
    def tasks(self) -> list[Task]:
        """In the order of `task_index`."""
        return self.arena.tasks

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset first.")
        return self._episode

    @property
    def task(self) -> Task:
        """The task being played, expected actions included."""
        return self.episode.task

    def reset(
        self, *, seed: int | None = None, options: Json | None = None, **choice: Any
    ) -> tuple[str, Json]:
        """Name a task by `task_index`, `task_id` or `task`, and a `cell`, here or in `options`."""
        super().reset(seed=seed)
        choice |= options or {}
        for key in choice.keys() - CHOICES:
            raise unknown("option of reset", key, CHOICES)
        if seed is None:
            seed = int(self.np_random.integers(SEEDS))
        self._episode = episode = finished(self.arena.start(seed=seed, **choice))
        return episode.observation, episode.info

    def step(self, action: Action) -> tuple[str, float, bool, bool, Json]:
        return finished(self.episode.step(action))

    def fork(self, seed: int | None = None) -> Self:
        """An independent copy at this step."""
        twin = copy.copy(self)
        twin._is_fork = True
        twin._episode = self._episode and self._episode.fork(seed)
        twin._np_random = copy.deepcopy(self._np_random)
        return twin

    def __deepcopy__(self, memo: object) -> Self:
        return self.fork()

    def close(self) -> None:
        if not self._is_fork:
            finished(self.arena.close())
