"""The bank's clock, and how it spells ids, amounts and arguments."""

import hashlib
import json
from datetime import datetime
from typing import Any

from seatau_harness.common.jsontext import Json

NOW = datetime(2025, 11, 14, 3, 40)
DATE = "%m/%d/%Y"
TODAY = NOW.strftime(DATE)


def hashed(digits: int, seed: str) -> str:
    return hashlib.sha256(seed.encode()).hexdigest()[:digits]


def decimal_digits(count: int, hexadecimal: str) -> str:
    return "".join(filter(str.isdigit, hexadecimal))[:count].zfill(count)


def dispute_id(user_id: str, transaction_id: str) -> str:
    return "dsp_" + hashed(12, f"dispute:{user_id}:{transaction_id}")


def transaction_id(user_id: str, card: str, merchant: str, amount: float, category: str) -> str:
    # Joined and not formatted, since a part that is not text must fail.
    parts = ["transaction", user_id, card, merchant, f"{amount:.2f}", category]
    return "txn_" + hashed(12, ":".join(parts))


def dollars(stored: Any) -> float:
    return float(str(stored).replace("$", "").replace(",", ""))


def holdings(account: Json) -> float:
    return dollars(account.get("current_holdings", 0))


def age(account: Json) -> int:
    """In whole days."""
    return (NOW - datetime.strptime(account["date_opened"], DATE)).days


def titled(name: str) -> str:
    return name.replace("_", " ").title()


def executed(title: str, tool: str, rest: str, **arguments: Any) -> str:
    """The frame that many hidden tools put around a reply."""
    echo = f"Arguments: {json.dumps(arguments, indent=2)}\n" if arguments else ""
    return f"{title}\n\nExecuted: {tool}\n{echo}{rest}"


def bullets(heading: str, items: Json) -> str:
    return heading + "".join(f"\n  - {label}: {value}" for label, value in items.items())
