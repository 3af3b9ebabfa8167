"""From an empty file, or a store of any released format, to today's tables."""

from collections.abc import Iterator

from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from seatau_harness.store.schema import KEEP_SPENDING, Table

# Append only: entry n holds the statements that take a store from format n + 1 to n + 2.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "ALTER TABLE episodes ADD COLUMN split VARCHAR",
        "ALTER TABLE transcripts ADD COLUMN warnings VARCHAR",
        "ALTER TABLE claims ADD COLUMN is_checkpoint BOOLEAN",
        """CREATE TABLE attempts (
            episode_id VARCHAR NOT NULL, identity VARCHAR NOT NULL, number INTEGER NOT NULL,
            redone_at FLOAT NOT NULL, by_outcome BOOLEAN NOT NULL, termination_reason VARCHAR,
            reward FLOAT, transcript BLOB, score BLOB, PRIMARY KEY (episode_id, identity)
        )""",
        "ALTER TABLE calls ADD COLUMN cache_write_tokens INTEGER",
        "ALTER TABLE calls ADD COLUMN service_tier VARCHAR",
        "ALTER TABLE calls ADD COLUMN cache_saving FLOAT",
        "ALTER TABLE calls ADD COLUMN reserved FLOAT",
        "ALTER TABLE calls ADD COLUMN confirmed BOOLEAN",
        "ALTER TABLE spending ADD COLUMN cached_tokens INTEGER DEFAULT 0 NOT NULL",
        "ALTER TABLE spending ADD COLUMN cache_saving FLOAT DEFAULT 0 NOT NULL",
        "ALTER TABLE spending ADD COLUMN failed_calls INTEGER DEFAULT 0 NOT NULL",
        "ALTER TABLE spending ADD COLUMN reserved FLOAT DEFAULT 0 NOT NULL",
        """UPDATE spending SET cached_tokens = (SELECT coalesce(sum(cached_tokens), 0) FROM calls
            WHERE calls.sweep = spending.sweep AND calls.role = spending.role AND NOT reused)""",
        "DROP TRIGGER keep_spending",
        KEEP_SPENDING,
    ),
]
VERSION = len(MIGRATIONS) + 1


def statements_from(version: int) -> Iterator[str]:
    """What brings a store of this format up to date. An empty file has format 0."""
    if version:
        for migration in MIGRATIONS[version - 1 :]:
            yield from migration
        return
    dialect = sqlite.dialect()
    for table in Table.metadata.sorted_tables:
        yield str(CreateTable(table).compile(dialect=dialect))
        yield from (str(CreateIndex(index).compile(dialect=dialect)) for index in table.indexes)
    yield KEEP_SPENDING
