"""Rows as a model reads them."""

import json
from collections.abc import Iterable
from typing import Any

from seatau_harness.domains.banking.bank import Bank


def lookup(db: Bank, table: str, field: str, value: Any, *, otherwise: str = "") -> str:
    """The rows whose field is the value's text. `otherwise` replaces the reply for none."""
    if complaint := invalid_query(field, value):
        return complaint
    keys = db[table].find(field, str(value))
    return otherwise if otherwise and not keys else listing(db, table, keys)


def invalid_query(field: str, value: Any) -> str | None:
    """The benchmark pastes the value into a JSON text, and shows the parser's complaint."""
    try:
        json.loads(f'{{"{field}": "{value}"}}')
    except json.JSONDecodeError as error:
        return f"Error: Invalid JSON: {error}"
    return None


def listing(db: Bank, table: str, keys: Iterable[str]) -> str:
    records = [
        f"\n{number}. Record ID: {key}\n"
        + "".join([f"   {field}: {value}\n" for field, value in db[table][key].items()])
        for number, key in enumerate(keys, 1)
    ]
    if not records:
        return f"No records found in '{table}'."
    return f"Found {len(records)} record(s) in '{table}':\n{''.join(records)}"
