"""The checks that several tools make. One that fails is an ordinary reply, and no error."""

from collections.abc import Iterable
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.lookups import invalid_query
from seatau_harness.domains.tool import Refusal

LIVE = ("OPEN", "ACTIVE")


def require(condition: Any, message: str) -> None:
    if not condition:
        raise Refusal(f"Error: {message}")


def given(*values: Any, listed: str = "") -> None:
    """None of the values is null, false, zero or empty."""
    require(all(values), f"Missing required parameters{f' ({listed})' if listed else ''}.")


def all_given(**values: Any) -> None:
    require(all(values.values()), f"Missing required parameters. Required: {', '.join(values)}.")


def each_given(ending: str = "", /, **values: Any) -> None:
    for name, value in values.items():
        require(value, f"Missing required parameter: {name}{ending}")


def one_of(parameter: str, value: Any, allowed: Iterable[str]) -> None:
    listed = list(allowed)
    require(value in listed, f"Invalid {parameter}. Must be one of: {listed}")


def as_float(value: Any, message: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise Refusal(f"Error: {message}") from None


def require_positive(amount: float, message: str) -> None:
    if amount <= 0:
        raise Refusal(f"Error: {message}")


def found(db: Bank, table: str, key: str, noun: str) -> Json:
    row: Json = db[table].get(key)  # type: ignore[assignment]
    require(row is not None, f"{noun} '{key}' not found.")
    return row


def bank_account(db: Bank, account_id: str) -> Json:
    return found(db, "accounts", account_id, "Account")


def require_live(account: Json, account_id: str, noun: str = "Account") -> None:
    require(account.get("status") in LIVE, f"{noun} '{account_id}' is not active.")


def debit_card(db: Bank, card_id: str) -> Json:
    return found(db, "debit_cards", card_id, "Debit card")


def credit_card(db: Bank, card_id: str) -> Json:
    return found(db, "credit_card_accounts", card_id, "Credit card account")


def owned_credit_card(db: Bank, card_id: str, user_id: str) -> Json:
    card = credit_card(db, card_id)
    require(
        card.get("user_id") == user_id,
        f"Credit card account '{card_id}' does not belong to user '{user_id}'.",
    )
    return card


def look_up_credit_card(db: Bank, card_id: str) -> None:
    """As in the benchmark, an id that spoils the query passes for one that was found."""
    require(
        invalid_query("account_id", card_id)
        or db["credit_card_accounts"].find("account_id", str(card_id)),
        f"Credit card account '{card_id}' not found.",
    )


def require_digits(text: str, count: int, noun: str) -> None:
    require(text.isdigit() and len(text) == count, f"{noun} must be exactly {count} digits.")


def require_secure(pin: str) -> None:
    require_digits(pin, 4, "PIN")
    advice = "Please choose a more secure PIN."
    is_run = pin in "0123456789" or pin in "9876543210"
    require(not is_run, f"PIN cannot be sequential (e.g., 1234). {advice}")
    require(len(set(pin)) > 1, f"PIN cannot be all the same digit (e.g., 1111). {advice}")


def require_last_digits(card: Json, last_4_digits: str) -> None:
    require(
        card.get("last_4_digits") == last_4_digits,
        "Card verification failed. The last 4 digits do not match our records.",
    )


def require_open_account(db: Bank, card: Json, action: str) -> None:
    account_id = card.get("account_id")
    account = db["accounts"].get(account_id)
    require(
        account is None or account.get("status") == "OPEN",
        f"The linked checking account '{account_id}' is no longer open. Card cannot be {action}.",
    )
