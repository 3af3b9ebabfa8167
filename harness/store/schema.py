"""The tables. Each column is declared here once, and is read and written by its name.

Each stage of an episode has a table, and writes whole rows of it: `episodes` when it is planned,
`transcripts` when it has been played, then `scores` and `reviews`. Status follows from which rows
exist, so no crash can leave it wrong. A new column goes last, where its migration will put it.

The subclasses of `Table` declare them. `Planned` and `Call` are their rows as plain values.
The table `facts` is not here: it holds only what `results/facts.py` works out from these.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from inspect import get_annotations
from types import NoneType
from typing import ClassVar, get_args, get_type_hints

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.user_profile import PLAIN, TEXT, UserProfile
from seatau_harness.store.values import FAILED, NO_USAGE

_TYPES = {str: "VARCHAR", int: "INTEGER", float: "FLOAT", bool: "BOOLEAN", bytes: "BLOB"}
TABLES: dict[str, type["Table"]] = {}


class Table:
    """The annotations of a subclass, and of its `row`, become columns."""

    table: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]
    definition: ClassVar[list[str]]  # the statements that create it

    def __init_subclass__(
        cls,
        key: Collection[str],
        row: type = object,
        indexed: Collection[str] = (),
        defaults: Mapping[str, str] = {},  # as SQL
    ) -> None:
        hints = get_type_hints(row) | get_annotations(cls)
        cls.table, cls.columns = cls.__name__.lower(), tuple(hints)
        parts = []
        for name, hint in hints.items():
            kind, *others = get_args(hint) or (hint,)
            default = f" DEFAULT {defaults[name]}" if name in defaults else ""
            required = "" if NoneType in others and name not in key else " NOT NULL"
            parts.append(f"{name} {_TYPES[kind]}{default}{required}")
        cls.definition = [
            f"CREATE TABLE {cls.table} ({', '.join(parts)}, PRIMARY KEY ({', '.join(key)}))",
            *(f"CREATE INDEX ix_{cls.table}_{name} ON {cls.table} ({name})" for name in indexed),
        ]
        TABLES[cls.table] = cls


def tables_with(column: str, *, but: Collection[str] = ()) -> list[str]:
    """Return the names of the tables that have this column."""
    return [name for name, table in TABLES.items() if column in table.columns and name not in but]


class Sweeps(Table, key=["name"]):
    name: str
    body: bytes


class Claims(Table, key=["sweep"]):
    """The process that is working on a sweep."""

    sweep: str
    host: str
    pid: int
    process_started: float
    heartbeat: float
    is_checkpoint: bool | None  # true only in a file that has lost its write-ahead log


class Reservations(Table, key=["sweep"]):
    """The most that a sweep under a budget can have been billed in all, open calls included."""

    sweep: str
    dollars: float


class Snapshots(Table, key=["sweep"]):
    """What the dashboard last showed, for `status`."""

    sweep: str
    body: bytes


class Documents(Table, key=["digest"]):
    """Tasks and prompts, stored once under their digest."""

    digest: str
    body: bytes


@dataclass(kw_only=True)
class Planned:
    """An episode's place in its sweep."""

    episode_id: str
    sweep: str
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
    persona: str = PLAIN
    channel: str = TEXT

    @property
    def user(self) -> UserProfile:
        return UserProfile.of(self)

    @property
    def cell(self) -> CellId:
        return CellId(self.scenario, self.domain, self.language, self.tool_mix)

    @property
    def line_seed(self) -> str:
        """Every contestant and language meets the same telephone line in a trial of a task."""
        return f"{self.seed} {self.domain} {self.task_id}"

    @property
    def run(self) -> tuple[CellId, str, UserProfile]:
        """What the episodes that are averaged together have in common."""
        return self.cell, self.agent_label, self.user


class Episodes(
    Table,
    row=Planned,
    key=["episode_id"],
    indexed=["sweep", "identity"],
    defaults={"persona": f"'{PLAIN}'", "channel": f"'{TEXT}'"},
):
    stamp: int | None  # triggers draw a new one whenever anything about the episode changes


class Transcripts(Table, key=["episode_id"]):
    episode_id: str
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
    ticks: bytes | None  # the `Timeline` of a full-duplex call


class Scores(Table, key=["episode_id"]):
    episode_id: str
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


class Reviews(Table, key=["episode_id", "kind", "review_llm"]):
    episode_id: str
    kind: str
    review_llm: str
    body: bytes


class Attempts(Table, key=["episode_id", "identity"]):
    """An earlier attempt at an episode, which `redo` or the sweep has set aside."""

    episode_id: str
    identity: str  # owns its calls
    number: int  # 0 for the first
    redone_at: float  # Unix time
    by_outcome: bool  # it was chosen for how it had ended
    termination_reason: str | None
    reward: float | None
    transcript: bytes | None  # the bodies of its rows in `transcripts` and `scores`
    score: bytes | None
    reason: str | None  # the outlier that it met, if the sweep itself set it aside


class Starts(Table, key=["episode_id"]):
    """How often an own agent's episode has begun."""

    episode_id: str
    times: int


class Originals(Table, key=["episode_id"]):
    """What an imported file held of an episode that no other table does."""

    episode_id: str
    body: bytes


@dataclass(kw_only=True)
class Call:
    """One model reply. The defaults suit a call that is known only from an imported file."""

    id: int | None = None
    sweep: str
    owner: str  # an episode's identity, or whatever else the call belongs to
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
    confirmed: bool | None = None  # of a fault: the model's own; False if without evidence


class Calls(Table, row=Call, key=["id"], indexed=["owner"]):
    """The journal of model replies: checkpoint, cache and account book at once."""


class Spending(
    Table,
    key=["sweep", "role"],
    defaults=dict.fromkeys(["cached_tokens", "cache_saving", "failed_calls", "reserved"], "0"),
):
    """Running totals of the calls that a sweep paid for, so that a resume need not add them up."""

    sweep: str
    role: str
    calls: int
    unpriced_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float
    cached_tokens: int
    cache_saving: float
    failed_calls: int
    reserved: float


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
