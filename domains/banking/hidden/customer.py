"""The user's hidden tools. Each works once the agent has given it, and every call is stored."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    as_float,
    bank_account,
    look_up_credit_card,
    require,
    require_live,
    require_positive,
)
from seatau_harness.domains.banking.docstrings import returns
from seatau_harness.domains.banking.values import (
    TODAY,
    bullets,
    decimal_digits,
    dispute_id,
    executed,
    hashed,
    holdings,
)
from seatau_harness.domains.tool import read, write


@write
def submit_cash_back_dispute_0589(db: Bank, user_id: str, transaction_id: str) -> str:
    who = {"user_id": user_id, "transaction_id": transaction_id}
    reply = _log_call(db, "submit_cash_back_dispute_0589", **who)
    key = dispute_id(user_id, transaction_id)
    row = {"dispute_id": key, **who, "submitted_at": TODAY, "status": "SUBMITTED"}
    outcome = "Your dispute has been queued for review."
    if db["task_config"].get("dispute_settings", {}).get("auto_resolve_disputes"):
        row |= {"status": "RESOLVED", "resolution": "APPROVED"}
        outcome = (
            "The dispute has been reviewed and approved. "
            "The transaction rewards need to be updated."
        )
    if not db.insert("cash_back_disputes", row):
        return reply("Note: Dispute may have already been submitted for this transaction.")
    return reply(f"Dispute ID: {key}\nStatus: {row['status']} - {outcome}")


@write
def get_referral_link(db: Bank, user_id: str, card_name: str) -> str:
    reply = _log_call(db, "get_referral_link", user_id=user_id, card_name=card_name)
    key = hashed(16, f"referral_link:{user_id}:{card_name}")
    if not add_referral(db, key, user_id, card_name):
        return reply("Note: A referral link for this card may have already been generated.")
    return reply(f"Referral ID: {key}\nReferral link: https://rhobank.com/refer/{key}")


@read
def get_card_last_4_digits(db: Bank, credit_card_account_id: str) -> str:
    reply = _log_call(db, "get_card_last_4_digits", credit_card_account_id=credit_card_account_id)
    look_up_credit_card(db, credit_card_account_id)
    digits = decimal_digits(4, hashed(64, f"card_last4:{credit_card_account_id}"))
    return reply(f"Last 4 digits of card: {digits}")


@write
def deposit_check_3847(db: Bank, account_id: str, check_amount: float) -> str:
    reply = _log_call(db, "deposit_check_3847", account_id=account_id, check_amount=check_amount)
    amount = as_float(check_amount, f"Invalid check amount '{check_amount}'. Must be a number.")
    require_positive(amount, "Check amount must be positive.")
    account = bank_account(db, account_id)
    require_live(account, account_id)
    old = holdings(account)
    db.change("accounts", account_id, current_holdings=f"${old + amount:.2f}")
    shown = {
        "Account": account_id,
        "Check Amount": f"${amount:.2f}",
        "Previous Balance": f"${old:.2f}",
        "New Balance": f"${old + amount:.2f}",
    }
    return reply(bullets("Check deposit processed!", shown))


def add_referral(db: Bank, key: str, user_id: str, account_type: str) -> bool:
    row = {
        "referral_id": key,
        "referrer_id": user_id,
        "referred_account_type": account_type,
        "referral_status": "NO_PROGRESS",
        "date": TODAY,
    }
    return db.insert("referrals", row)


def _log_call(db: Bank, tool: str, **arguments: Any) -> Callable[[str], str]:
    """Returns the function that frames the tool's reply."""
    require(
        db["user_discoverable_tools"].find("tool_name", tool),
        f"Tool '{tool}' has not been given to you by the agent. The agent must first use "
        "`give_discoverable_user_tool` to give this tool to you.",
    )
    key = hashed(16, f"user_discoverable_tool_call:{tool}:{json.dumps(arguments, sort_keys=True)}")
    row = {"tool_name": tool, "arguments": arguments, "called_at": TODAY, "status": "CALLED"}
    db.insert("user_discoverable_tool_calls", row, key)
    return partial(executed, returns(db.docstrings[tool]), tool, **arguments)
