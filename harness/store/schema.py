"""The tables, and the migrations between their versions.

Each stage of an episode has a table, and writes whole rows of it: `episodes` when it is planned,
`transcripts` when it has been played, then `scores` and `reviews`. Status follows from which rows
exist, so no crash can leave it wrong. Bodies come last in a row, so that scans never read them.

Only creating or upgrading a store imports this module: SQLAlchemy is slow to load.
"""

from collections.abc import Iterator

from sqlalchemy import MetaData
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable
from sqlmodel import Field, SQLModel


class Table(SQLModel):
    metadata = MetaData()  # apart from the tables of programs that import us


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


class Snapshots(Table, table=True):
    """What the dashboard last showed, for `status`."""

    sweep: str = Field(primary_key=True)
    body: bytes


class Documents(Table, table=True):
    """Tasks and prompts, stored once under their digest."""

    digest: str = Field(primary_key=True)
    body: bytes


class Episodes(Table, table=True):
    episode_id: str = Field(primary_key=True)
    sweep: str = Field(index=True)
    identity: str
    scenario: str
    domain: str
    language: str
    tool_mix: str | None
    agent_label: str
    agent_llm: str
    agent_strategy: str
    user_llm: str | None
    user_strategy: str | None
    task_id: str
    trial: int
    seed: int | None
    task_digest: str
    context_digest: str


class Transcripts(Table, table=True):
    episode_id: str = Field(primary_key=True)
    termination_reason: str | None
    stop_token: str | None
    fault: str | None
    fault_role: str | None
    fault_message: str | None
    started_at: float | None
    duration: float | None
    published_reward: float | None
    body: bytes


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


class Originals(Table, table=True):
    """What an imported file held of an episode that no other table does."""

    episode_id: str = Field(primary_key=True)
    body: bytes


class Calls(Table, table=True):
    """The journal of model replies: checkpoint, cache and account book at once."""

    id: int | None = Field(primary_key=True)
    sweep: str
    owner: str = Field(index=True)
    role: str
    number: int
    draw: int
    turn_idx: int | None
    digest: bytes
    endpoint: bytes
    model: str
    host: str | None
    rejected: bool
    reused: bool
    fault: str | None
    prompt_tokens: int | None
    cached_tokens: int | None
    completion_tokens: int | None
    reasoning_tokens: int | None
    cost: float | None
    seconds: float | None
    finished_at: float | None
    body: bytes


class Spending(Table, table=True):
    """Running totals of the calls that a sweep paid for, so that a resume need not add them up."""

    sweep: str = Field(primary_key=True)
    role: str = Field(primary_key=True)
    calls: int
    unpriced_calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float


KEEP_SPENDING = """
CREATE TRIGGER keep_spending AFTER INSERT ON calls WHEN NOT new.reused BEGIN
    INSERT INTO spending VALUES (
        new.sweep, new.role, 1, new.cost IS NULL, coalesce(new.prompt_tokens, 0),
        coalesce(new.completion_tokens, 0), coalesce(new.cost, 0)
    ) ON CONFLICT (sweep, role) DO UPDATE SET
        calls = calls + 1,
        unpriced_calls = unpriced_calls + excluded.unpriced_calls,
        prompt_tokens = prompt_tokens + excluded.prompt_tokens,
        completion_tokens = completion_tokens + excluded.completion_tokens,
        cost = cost + excluded.cost;
END"""

# Append only: entry n holds the statements that take a store from version n + 1 to n + 2.
# `connection.VERSION` is one more than its length.
MIGRATIONS: list[tuple[str, ...]] = []


def statements_from(version: int) -> Iterator[str]:
    """What brings a store of this version up to date. An empty file has version 0."""
    if version:
        for migration in MIGRATIONS[version - 1 :]:
            yield from migration
        return
    dialect = sqlite.dialect()
    for table in Table.metadata.sorted_tables:
        yield str(CreateTable(table).compile(dialect=dialect))
        for index in table.indexes:
            yield str(CreateIndex(index).compile(dialect=dialect))
    yield KEEP_SPENDING
