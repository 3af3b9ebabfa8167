"""What a stored episode was played and scored under: its task, context, pack and judge."""

from pathlib import Path
from typing import NamedTuple

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.datasets.locate import locate_pack
from seatau_harness.domains.tasks import Task
from seatau_harness.localization.pack import Pack, means_starter
from seatau_harness.settings.episodes import ReviewSettings, ScoreSettings
from seatau_harness.settings.models import DEFAULT_JUDGE, Model
from seatau_harness.store.records import Context, Sweep
from seatau_harness.store.store import Store


class Rescored(NamedTuple):
    """How a score departs from its sweep's settings. It is kept in the `reward_info` itself."""

    task_digest: str | None = None  # of the task that it is against, if not the one played
    nl_assertions: bool = True
    judged_task_digest: str | None = None  # likewise, of the task that its verdicts are about
    judge_llm_args: Json | None = None  # if not those of the sweep's judge

    @classmethod
    def of(cls, reward_info: Json | None) -> "Rescored":
        stored = ((reward_info or {}).get("info") or {}).get("rescored")
        fields = stored if isinstance(stored, dict) else {}
        return cls(**{name: fields[name] for name in cls._fields if name in fields})

    def to_json(self) -> Json:
        """Nothing at all for a score that the sweep itself would give."""
        usual = self._field_defaults
        fields = {name: value for name, value in self._asdict().items() if value != usual[name]}
        return {"rescored": fields} if fields else {}


class Documents:
    """Each is parsed once, which also lets episodes of one task share its expected state."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tasks: dict[str, Task] = {}
        self._contexts: dict[str, Context] = {}

    def task(self, digest: str) -> Task:
        if digest not in self._tasks:
            self._tasks[digest] = Task.model_validate(self._store.document(digest))
        return self._tasks[digest]

    def context(self, digest: str) -> Context:
        if digest not in self._contexts:
            self._contexts[digest] = self._store.context(digest)
        return self._contexts[digest]


def pack_of(sweep: Sweep, settings: ScoreSettings | ReviewSettings | None = None) -> Pack:
    """`--data`, else the sweep's own, else $SEATAU_DATA, else the fetched release."""
    data = settings.data if settings else None
    if (settings and "data" in settings.model_fields_set) or not sweep.pack_location:
        return locate_pack(data, fetch=False)
    own = Path(sweep.pack_location)
    if means_starter(own) or own.exists():
        return locate_pack(own, fetch=False)
    if data is None and not sweep.pack_is_release:
        raise InputError(
            f"The pack of {sweep.name!r} is no longer at {own}. Say where it is with --data."
        )
    return locate_pack(data, fetch=False)


def judge_of(sweep: Sweep) -> Model:
    """An imported file names no judge. No sweep's endpoint is stored."""
    return Model(model=sweep.judge.get("model", DEFAULT_JUDGE), args=sweep.judge.get("args", {}))
