"""A store that shows only some of its episodes, so that whatever reads a store takes filters."""

from collections.abc import Sequence, Set
from pathlib import Path

from seatau_harness.results.episode import StoredEpisode
from seatau_harness.store.records import Sweep
from seatau_harness.store.store import Store


class Selection(Store):
    def __init__(self, path: Path | str, episode_ids: Set[str]) -> None:
        super().__init__(path)
        self._episode_ids = episode_ids

    def sweeps(self, names: Sequence[str] = ()) -> list[Sweep]:
        sweeps = super().sweeps(names)
        return [one for one in sweeps if not self._episode_ids.isdisjoint(self.statuses(one.name))]

    def episodes(self, name: str) -> list[StoredEpisode]:
        return [one for one in super().episodes(name) if one.plan.episode_id in self._episode_ids]
