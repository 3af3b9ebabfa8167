"""From an empty file, or a store of any released format, to today's tables."""

from collections.abc import Iterator

from seatau_harness.store.schema import KEEP_SPENDING, TABLES

_STAMP = "CREATE TRIGGER stamp_{}_{} AFTER {} BEGIN UPDATE episodes SET stamp = random() {}; END"
_EVENTS = {"insert": "new", "update": "new", "delete": "old"}
# Format 3's. A store keeps its stamps true by itself, whichever program changes it.
_STAMP_TRIGGERS = (
    *(
        _STAMP.format(table, event, f"{event} ON {table}", f"WHERE episode_id = {row}.episode_id")
        for table in ("transcripts", "scores", "reviews", "attempts", "originals", "starts")
        for event, row in _EVENTS.items()
    ),
    *(
        _STAMP.format(
            "calls",
            event,
            f"{event} ON calls",
            f"WHERE identity = {row}.owner AND +sweep = {row}.sweep",  # + picks the other index
        )
        for event, row in _EVENTS.items()
    ),
    _STAMP.format("episodes", "insert", "insert ON episodes", "WHERE rowid = new.rowid"),
    _STAMP.format(
        "episodes",
        "update",
        "update ON episodes WHEN new.stamp IS old.stamp",
        "WHERE rowid = new.rowid",
    ),
)
# Format 3's too. A synthesis keeps its audio only until that has been heard.
_DROP_HEARD_AUDIO = """CREATE TRIGGER drop_heard_audio AFTER insert ON calls WHEN new.role = 'asr'
BEGIN
    UPDATE calls SET body = substr(body, 1, instr(body, x'00') - 1)
    WHERE owner = new.owner AND +sweep = new.sweep AND role = 'tts' AND number = new.number
        AND instr(body, x'00');
END"""

# Entry n holds the statements that take a store from format n + 1 to n + 2. A released entry is
# never edited, and uses nothing from another module, which could change under it.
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
        """CREATE TRIGGER keep_spending AFTER INSERT ON calls WHEN NOT new.reused BEGIN
            INSERT INTO spending (sweep, role, calls, unpriced_calls, prompt_tokens,
                completion_tokens, cached_tokens, cache_saving, failed_calls, cost, reserved)
            VALUES (new.sweep, new.role, (new.owner != 'failed'),
                (new.owner != 'failed') * (new.cost IS NULL),
                (new.owner != 'failed') * coalesce(new.prompt_tokens, 0),
                (new.owner != 'failed') * coalesce(new.completion_tokens, 0),
                (new.owner != 'failed') * coalesce(new.cached_tokens, 0),
                (new.owner != 'failed') * coalesce(new.cache_saving, 0),
                (NOT (new.owner != 'failed') AND new.fault IS NOT 'no_usage'),
                coalesce(new.cost, 0), coalesce(new.reserved, 0))
            ON CONFLICT (sweep, role) DO UPDATE SET calls = calls + excluded.calls,
                unpriced_calls = unpriced_calls + excluded.unpriced_calls,
                prompt_tokens = prompt_tokens + excluded.prompt_tokens,
                completion_tokens = completion_tokens + excluded.completion_tokens,
                cached_tokens = cached_tokens + excluded.cached_tokens,
                cache_saving = cache_saving + excluded.cache_saving,
                failed_calls = failed_calls + excluded.failed_calls,
                cost = cost + excluded.cost, reserved = reserved + excluded.reserved;
        END""",
    ),
    (
        "ALTER TABLE episodes ADD COLUMN persona VARCHAR DEFAULT 'plain' NOT NULL",
        "ALTER TABLE episodes ADD COLUMN channel VARCHAR DEFAULT 'text' NOT NULL",
        "ALTER TABLE episodes ADD COLUMN stamp INTEGER",
        "UPDATE episodes SET stamp = random()",
        """CREATE TABLE reservations (
            sweep VARCHAR NOT NULL, dollars FLOAT NOT NULL, PRIMARY KEY (sweep)
        )""",
        "CREATE INDEX ix_episodes_identity ON episodes (identity)",
        "ALTER TABLE attempts ADD COLUMN reason VARCHAR",
        "ALTER TABLE transcripts ADD COLUMN ticks BLOB",
        """CREATE TABLE starts (
            episode_id VARCHAR NOT NULL, times INTEGER NOT NULL, PRIMARY KEY (episode_id)
        )""",
        *_STAMP_TRIGGERS,
        _DROP_HEARD_AUDIO,
    ),
]
VERSION = len(MIGRATIONS) + 1


def statements_from(version: int) -> Iterator[str]:
    """What brings a store of this format up to date. An empty file has format 0."""
    if version:
        for migration in MIGRATIONS[version - 1 :]:
            yield from migration
        return
    for table in TABLES.values():
        yield from table.definition
    yield KEEP_SPENDING
    yield from _STAMP_TRIGGERS
    yield _DROP_HEARD_AUDIO
