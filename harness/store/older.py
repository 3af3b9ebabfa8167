"""A store of an older format, seen as today's tables. Reading it so never writes to it."""

import sqlite3
from contextlib import closing

from seatau_harness.store import format_1
from seatau_harness.store.migrations import statements_from
from seatau_harness.store.schema import SPENDING_OF_A_CALL, TABLES


def add_views(
    connection: sqlite3.Connection, schema: str, prefix: str = "", stamp: int = 0
) -> None:
    """For each table, add a temporary view that has the values which an upgrade would give it.

    Without a prefix, the views hide the tables themselves. With one, they are for copying from.
    """
    (version,) = connection.execute(f"PRAGMA {schema}.user_version").fetchone()
    repairs = format_1.find(connection, schema, every_call=bool(prefix)) if version < 3 else {}
    declared = f"SELECT sql FROM {schema}.sqlite_master WHERE sql IS NOT NULL ORDER BY rowid"
    with closing(sqlite3.connect(":memory:")) as migrated:
        for (statement,) in connection.execute(declared).fetchall():
            if statement.startswith("CREATE TABLE") and "sqlite_" not in statement:
                migrated.execute(statement)
        old = {table: _defaults(migrated, table) for table in TABLES}
        for statement in statements_from(version):
            if statement.lstrip().startswith(("CREATE TABLE", "ALTER TABLE")):
                migrated.execute(statement)
        for table, present in old.items():
            values = {
                name: f'"{name}"' if name in present else default or "NULL"
                for name, default in _defaults(migrated, table).items()
            }
            if table == "episodes" and "stamp" not in present:
                values["stamp"] = str(stamp)
            rows = f"rowid AS rowid FROM {schema}.{table}" if present else "0 AS rowid WHERE false"
            if repair := repairs.get(table):
                rows += "" if repair.values else f" WHERE NOT ({repair.where})"
                for name, value in repair.values.items():
                    values[name] = f"iif({repair.where}, {value}, {values[name]})"
            columns = ", ".join(f'{value} AS "{name}"' for name, value in values.items())
            _view(connection, prefix + table, f"{columns}, {rows}")
    if version == 1:  # its running totals lack the sums that were added since
        sums = (f"sum({sql.format('c')}) AS {name}" for name, sql in SPENDING_OF_A_CALL.items())
        paid = f"FROM temp.{prefix}calls c WHERE NOT reused GROUP BY sweep, role"
        _view(connection, f"{prefix}spending", f"sweep, role, {', '.join(sums)} {paid}")


def _view(connection: sqlite3.Connection, name: str, selected: str) -> None:
    connection.execute(f"DROP VIEW IF EXISTS temp.{name}")
    connection.execute(f"CREATE TEMP VIEW {name} AS SELECT {selected}")


def _defaults(connection: sqlite3.Connection, table: str) -> dict[str, str | None]:
    return dict(connection.execute("SELECT name, dflt_value FROM pragma_table_info(?)", [table]))
