"""A store of an older format, seen as today's tables. Reading it so never writes to it."""

import sqlite3
from contextlib import closing

from seatau_harness.store.migrations import VERSION, statements_from
from seatau_harness.store.schema import SPENDING_OF_A_CALL, Table


def add_views(connection: sqlite3.Connection, schema: str, prefix: str = "") -> None:
    """For each table, a temporary view that has the values which a migration would give it.

    Without a prefix, the views hide the tables themselves.
    """
    (version,) = connection.execute(f"PRAGMA {schema}.user_version").fetchone()
    declared = f"SELECT sql FROM {schema}.sqlite_master WHERE sql IS NOT NULL ORDER BY rowid"
    with closing(sqlite3.connect(":memory:")) as migrated:
        for (statement,) in connection.execute(declared).fetchall():
            if statement.startswith("CREATE TABLE") and "sqlite_" not in statement:
                migrated.execute(statement)
        old = {table: _defaults(migrated, table) for table in Table.metadata.tables}
        for statement in statements_from(version):
            if statement.lstrip().startswith(("CREATE TABLE", "ALTER TABLE")):
                migrated.execute(statement)
        for table, present in old.items():
            columns = ", ".join(
                f'"{name}"' if name in present else f'{default or "NULL"} AS "{name}"'
                for name, default in _defaults(migrated, table).items()
            )
            rows = f"rowid AS rowid FROM {schema}.{table}" if present else "0 AS rowid WHERE false"
            _view(connection, prefix + table, f"{columns}, {rows}")
    if version < VERSION:  # its running totals lack the sums that were added since
        sums = (f"sum({sql.format('c')}) AS {name}" for name, sql in SPENDING_OF_A_CALL.items())
        paid = f"FROM temp.{prefix}calls c WHERE NOT reused GROUP BY sweep, role"
        _view(connection, f"{prefix}spending", f"sweep, role, {', '.join(sums)} {paid}")


def _view(connection: sqlite3.Connection, name: str, selected: str) -> None:
    connection.execute(f"DROP VIEW IF EXISTS temp.{name}")
    connection.execute(f"CREATE TEMP VIEW {name} AS SELECT {selected}")


def _defaults(connection: sqlite3.Connection, table: str) -> dict[str, str | None]:
    return dict(connection.execute("SELECT name, dflt_value FROM pragma_table_info(?)", [table]))
