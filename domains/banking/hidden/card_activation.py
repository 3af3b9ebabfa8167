"""Activating a debit card. Which of three tools does so depends on why the card was issued."""

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    all_given,
    debit_card,
    require,
    require_digits,
    require_last_digits,
    require_open_account,
    require_secure,
)
from seatau_harness.domains.banking.values import TODAY, titled
from seatau_harness.domains.tool import write

NEW, REPLACEMENT, REISSUED = (f"activate_debit_card_{number}" for number in (8291, 8292, 8293))
TOOL_FOR = (
    dict.fromkeys(["new_account", "first_card"], NEW)
    | dict.fromkeys(["lost", "stolen", "fraud"], REPLACEMENT)
    | dict.fromkeys(["expired", "damaged", "upgrade", "bank_reissue"], REISSUED)
)
_ACTIVE = f"\nStatus: ACTIVE\nActivation Date: {TODAY}\n\n"


@write
def activate_debit_card_8291(
    db: Bank, card_id: str, last_4_digits: str, expiration_date: str, cvv: str, pin: str
) -> str:
    _activate(db, NEW, card_id, last_4_digits, expiration_date, cvv, pin)
    reply = f"New Debit Card Activation Successful\nCard ID: {card_id}{_ACTIVE}"
    reply += db.texts["activated_new"]
    if others := _retire_others(db, card_id, "New card activated"):
        reply += f"\n\nNote: Previous card(s) have been deactivated: {others}"
    return reply


@write
def activate_debit_card_8292(
    db: Bank, card_id: str, last_4_digits: str, expiration_date: str, cvv: str, pin: str
) -> str:
    reason = _activate(db, REPLACEMENT, card_id, last_4_digits, expiration_date, cvv, pin)
    reply = (
        f"Replacement Debit Card Activation Successful\nCard ID: {card_id}\n"
        f"Replacement Reason: {titled(reason)}{_ACTIVE}{db.texts['activated_replacement']}"
    )
    if reason == "fraud":
        reply += "\n- Since fraud was suspected, we recommend changing your online banking password"
    if others := _retire_others(db, card_id, f"Replacement card activated ({reason})"):
        reply += f"\n\nPrevious card(s) have been deactivated for security: {others}"
    return reply


@write
def activate_debit_card_8293(
    db: Bank, card_id: str, last_4_digits: str, expiration_date: str, cvv: str, pin: str
) -> str:
    reason = _activate(db, REISSUED, card_id, last_4_digits, expiration_date, cvv, pin)
    reply = (
        f"Reissued Debit Card Activation Successful\nCard ID: {card_id}\n"
        f"Reissue Reason: {titled(reason)}{_ACTIVE}{db.texts['activated_reissued']}"
    )
    if others := _retire_others(db, card_id, f"Reissued card activated ({reason})", grace=True):
        reply += (
            f"\n\nNote: Your previous card(s) ({others}) will remain active for 24 hours as a "
            f"grace period.\n{db.texts['reissued_grace']}"
        )
    if reason in ("expired", "bank_reissue"):
        reply += f"\n\n{db.texts['reissued_reminder']}"
    return reply


def _activate(
    db: Bank, tool: str, card_id: str, last_4_digits: str, expiration_date: str, cvv: str, pin: str
) -> str:
    """Returns the reason for which the card was issued."""
    all_given(
        card_id=card_id, last_4_digits=last_4_digits, expiration_date=expiration_date, cvv=cvv,
        pin=pin,
    )  # fmt: skip
    require_secure(pin)
    require_digits(cvv, 3, "CVV")
    require_digits(last_4_digits, 4, "Last 4 digits")
    card = debit_card(db, card_id)
    reason: str = card.get("issue_reason", "new_account")
    right_tool, status = TOOL_FOR.get(reason, "unknown"), card.get("status")
    require(
        tool == right_tool,
        f"Wrong activation tool. This card has issue_reason='{reason}'. "
        f"Please use {right_tool} instead of {tool}.",
    )
    require(status != "ACTIVE", f"Debit card '{card_id}' is already active.")
    require(
        status == "PENDING",
        f"Debit card '{card_id}' cannot be activated. Current status: {status}. "
        "Only PENDING cards can be activated.",
    )
    require_last_digits(card, last_4_digits)
    require_open_account(db, card, "activated")
    db.change("debit_cards", card_id, status="ACTIVE", activated_date=TODAY)
    return reason


def _retire_others(db: Bank, card_id: str, why: str, *, grace: bool = False) -> str:
    """Returns the ids of the account's other cards that were active."""
    cards = db["debit_cards"]
    siblings = cards.find("account_id", cards[card_id].get("account_id"))
    others = [key for key in siblings if key != card_id and cards[key].get("status") == "ACTIVE"]
    retired = {"status": "DEACTIVATED", "deactivated_date": TODAY}
    if grace:
        retired = {"status": "GRACE_PERIOD", "grace_period_ends": TODAY}
    for key in others:
        db.change("debit_cards", key, **retired, deactivation_reason=why)
    return ", ".join(others)
