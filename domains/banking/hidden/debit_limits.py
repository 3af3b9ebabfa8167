"""Raising a debit card's daily limit for a day."""

from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    as_float,
    debit_card,
    each_given,
    require,
    require_positive,
)
from seatau_harness.domains.banking.values import TODAY, age
from seatau_harness.domains.tool import write

TITLES = {"atm": "ATM Withdrawal", "purchase": "Purchase"}
ATM_LIMITS = {
    "dark green account": 300,
    "light blue account": 400,
    "blue account": 500,
    "green fee-free account": 500,
    "green account": 600,
    "gold years account": 600,
    "evergreen account": 750,
    "purple account": 1000,
    "bluest account": 1500,
}


@write
def request_temporary_debit_card_limit_increase_8374(
    db: Bank, card_id: str, limit_type: str, new_limit: int
) -> str:
    each_given(".", card_id=card_id, limit_type=limit_type)
    require(
        limit_type in list(TITLES),
        f"Invalid limit_type '{limit_type}'. Must be 'atm' or 'purchase'.",
    )
    each_given(".", new_limit=new_limit is not None)
    number = as_float(new_limit, f"new_limit must be an integer, got '{new_limit}'.")
    require(number.is_integer(), f"new_limit must be an integer, got '{number}'.")
    require_positive(new_limit := int(number), "new_limit must be a positive amount.")
    card = debit_card(db, card_id)
    current = _current_limit(db, card, _eligible_account(db, card, card_id), limit_type)
    most = int(current * 1.5)
    require(
        new_limit <= most,
        f"Requested limit ${new_limit} exceeds the maximum allowed temporary increase. "
        f"Maximum temporary limit is ${most} (150% of current ${current} limit).",
    )
    require(
        new_limit > current,
        f"Requested limit ${new_limit} is not higher than the current limit of ${current}.",
    )
    raised = {
        f"daily_{limit_type}_limit": new_limit,
        f"temporary_{limit_type}_limit_increase": True,
        f"original_{limit_type}_limit": current,
        f"temporary_{limit_type}_limit_expires": TODAY,
    }
    db.change("debit_cards", card_id, **raised)
    return (
        f"Temporary Daily {TITLES[limit_type]} Limit Increase Granted Successfully\n"
        f"Card ID: {card_id}\nPrevious Limit: ${current}\nNew Temporary Limit: ${new_limit}\n"
        f"Increase Amount: ${new_limit - current}\n\n{db.texts['limit_expiry']}\n"
        f"- After expiration, the limit will revert to ${current}\n{db.texts['limit_notes']}"
    )


def _eligible_account(db: Bank, card: Json, card_id: str) -> Json:
    account_id = card.get("account_id")
    require(
        card.get("status") == "ACTIVE",
        f"Debit card '{card_id}' is not active. Current status: {card.get('status')}. "
        "Only ACTIVE cards can have limit increases.",
    )
    require(
        account_id in db["accounts"], f"Could not find linked account for debit card '{card_id}'."
    )
    account: Json = db["accounts"][account_id]
    require(
        account.get("status") == "OPEN",
        f"The linked account '{account_id}' is not in good standing. "
        f"Account status: {account.get('status')}.",
    )
    days = age(account)
    require(
        days >= 60,
        "Account must be at least 60 days old for a temporary limit increase. "
        f"Account age: {days} days.",
    )
    return account


def _current_limit(db: Bank, card: Json, account: Json, limit_type: str) -> Any:
    if (limit := card.get(f"daily_{limit_type}_limit")) is not None:
        return limit
    require(
        limit_type == "atm",
        f"The card does not have a daily purchase limit configured. {db.texts['limit_restricted']}",
    )
    level = account.get("level", "")
    require("light green" not in level.lower(), db.texts["limit_teen"])
    require(
        level.lower() in ATM_LIMITS,
        f"Could not determine the default ATM limit for account type '{level}'. "
        "Please verify the account type.",
    )
    return ATM_LIMITS[level.lower()]
