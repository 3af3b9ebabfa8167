"""The tables. Each column is declared here once, and is read and written by its name.

Each stage of an episode has a table, and writes whole rows of it: `episodes` when it is planned,
`transcripts` when it has been played, then `scores` and `reviews`. Status follows from which rows
exist, so no crash can leave it wrong. A new column goes last, where its migration will put it.

The classes with `table=True` are for statements. `Planned` and `Call` are their rows as plain
values, which are far cheaper to make.
"""

from functools import cache
from typing import Any

from sqlalchemy import Column, MetaData, text
from sqlmodel import Field, SQLModel

from seatau_harness.common.cell_id import CellId
from seatau_harness.store.records import FAILED, NO_USAGE

_ZERO = {"server_default": text("0")}


class Table(SQLModel):
    metadata = MetaData()  # apart from the tables of programs that import us

    @classmethod
    def columns(cls, *, without: tuple[str, ...] = ()) -> list[Column[Any]]:
        table = cls.metadata.tables[cls.__name__.lower()]
        return [column for column in table.columns if column.name not in without]


class Record(Table):
    """A row as a plain value. It is not validated: that took 3% of a model call's CPU."""

    def __init__(self, **values: Any) -> None:
        defaults, names = _fields_of(type(self))
        state = {"__dict__": defaults | values, "__pydantic_fields_set__": names}
        self.__setstate__(state)


@cache
def _fields_of(record: type[Record]) -> tuple[dict[str, Any], set[str]]:
    fields = record.model_fields
    return {name: one.default for name, one in fields.items() if not one.is_required()}, set(fields)


class Sweeps(Table, table=True):
    name: str = Field(primary_key=True)
    body: bytes


class Claims(Table, table=True):
    """The process that is working on a sweep."""

    sweep: str = Field(primary_key=True)
    host: str
    pid: int
    process_started: float
    heartbeat: float
    is_checkpoint: bool | None = None  # true only in a file that has lost its write-ahead log


class Snapshots(Table, table=True):
    """What the dashboard last showed, for `status`."""

    sweep: str = Field(primary_key=True)
    body: bytes


class Documents(Table, table=True):
    """Tasks and prompts, stored once under their digest."""

    digest: str = Field(primary_key=True)
    body: bytes


class Planned(Record):
    episode_id: str = Field(primary_key=True)
    sweep: str = Field(index=True)
    identity: str  # the same in every sweep that has this episode; owns its calls
    scenario: str
    domain: str
    language: str
    tool_mix: str | None
    agent_label: str
    agent_llm: str
    agent_strategy: str
    user_llm: str | None  # None beside a solo agent
    user_strategy: str | None
    task_id: str
    trial: int
    seed: int | None
    task_digest: str  # documents: the task as it was played, and its `Context`
    context_digest: str
    split: str | None = None  # of the tasks; None where format 1 or an imported file does not say

    @property
    def cell(self) -> CellId:
        return CellId(self.scenario, self.domain, self.language, self.tool_mix)

    @property
    def run(self) -> tuple[CellId, str, str | None]:
        """What the episodes that are averaged together have in common."""
        return self.cell, self.agent_label, self.user_strategy


class Episodes(Planned, table=True):
    pass


class Transcripts(Table, table=True):
    episode_id: str = Field(primary_key=True)
    termination_reason: str | None
    stop_token: str | None
    fault: str | None
    fault_role: str | None
    fault_message: str | None
    started_at: float | None  # Unix time
    duration: float | None
    published_reward: float | None  # imported episodes only
    body: bytes
    warnings: str | None  # codes with spaces between; None if nobody has looked for them


class Scores(Table, table=True):
    episode_id: str = Field(primary_key=True)
    reward: float | None
    agent_language_correctness: float | None
    user_language_correctness: float | None
    early_stop: bool
    judge_llm: str | None
    lid_model: str | None
    fault: str | None
    fault_role: str | None
    fault_message: str | None
    body: bytes


class Reviews(Table, table=True):
    episode_id: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    review_llm: str = Field(primary_key=True)
    body: bytes


class Attempts(Table, table=True):
    """An earlier attempt at an episode, which `redo` has set aside."""

    episode_id: str = Field(primary_key=True)
    identity: str = Field(primary_key=True)  # owns its calls
    number: int  # 0 for the first
    redone_at: float  # Unix time
    by_outcome: bool  # it was chosen for how it had ended
    termination_reason: str | None
    reward: float | None
    transcript: bytes | None  # the bodies of its rows in `transcripts` and `scores`
    score: bytes | None


class Originals(Table, table=True):
    """What an imported file held of an episode that no other table does."""

    episode_id: str = Field(primary_key=True)
    body: bytes


class Call(Record):
    """One model reply. The defaults suit a call that is known only from an imported file."""

    id: int | None = Field(default=None, primary_key=True)
    sweep: str
    owner: str = Field(index=True)  # an episode's identity, or whatever else the call belongs to
    role: str
    number: int = 0
    draw: int = 0
    turn_idx: int | None = None  # of the message that it went into
    digest: bytes = b""  # of the request, the model and its arguments
    endpoint: bytes = b""  # a digest too
    model: str
    host: str | None = None
    rejected: bool = False  # never served again
    reused: bool = False  # another sweep paid for it
    fault: str | None = None
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    completion_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    seconds: float | None = None
    finished_at: float | None = None
    body: bytes = b""  # the reply: see `rows.pack_reply`
    cache_write_tokens: int | None = None
    service_tier: str | None = None
    cache_saving: float | None = None
    reserved: float | None = None  # what the budget counts in place of an unknown cost
    confirmed: bool | None = None  # of a fault: it was checked to be the model's own


class Calls(Call, table=True):
    """The journal of model replies: checkpoint, cache and account book at once."""


class Spending(Table, table=True):
    """Running totals of the calls that a sweep paid for, so that a resume need not add them up."""

    sweep: str = Field(primary_key=True)
    role: str = Field(primary_key=True)
    calls: int
    unpriced_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float
    cached_tokens: int = Field(sa_column_kwargs=_ZERO)
    cache_saving: float = Field(sa_column_kwargs=_ZERO)
    failed_calls: int = Field(sa_column_kwargs=_ZERO)
    reserved: float = Field(sa_column_kwargs=_ZERO)


_IS_REPLY = f"({{0}}.owner != '{FAILED}')"
# What a row of `calls`, named {0}, adds to each column of `spending`.
SPENDING_OF_A_CALL = {
    "calls": _IS_REPLY,
    "unpriced_calls": f"{_IS_REPLY} * ({{0}}.cost IS NULL)",
    **{
        name: f"{_IS_REPLY} * coalesce({{0}}.{name}, 0)"
        for name in ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_saving")
    },
    "failed_calls": f"(NOT {_IS_REPLY} AND {{0}}.fault IS NOT '{NO_USAGE}')",
    "cost": "coalesce({0}.cost, 0)",
    "reserved": "coalesce({0}.reserved, 0)",
}
KEEP_SPENDING = f"""
CREATE TRIGGER keep_spending AFTER INSERT ON calls WHEN NOT new.reused BEGIN
    INSERT INTO spending (sweep, role, {", ".join(SPENDING_OF_A_CALL)})
    VALUES (new.sweep, new.role, {", ".join(SPENDING_OF_A_CALL.values()).format("new")})
    ON CONFLICT (sweep, role) DO UPDATE SET
        {", ".join(f"{name} = {name} + excluded.{name}" for name in SPENDING_OF_A_CALL)};
END"""
