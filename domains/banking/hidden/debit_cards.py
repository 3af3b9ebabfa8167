"""Closing, freezing and unblocking a debit card, and its PIN. No tool stores a PIN."""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    all_given,
    debit_card,
    each_given,
    one_of,
    require,
    require_digits,
    require_last_digits,
    require_open_account,
    require_secure,
)
from seatau_harness.domains.banking.values import TODAY, titled
from seatau_harness.domains.tool import write

SECURITY_REASONS = ("lost", "stolen", "fraud_suspected")
CLOSURE_REASONS = (*SECURITY_REASONS, "damaged", "no_longer_needed", "account_closing")


@write
def close_debit_card_4721(db: Bank, card_id: str, reason: str) -> str:
    all_given(card_id=card_id, reason=reason)
    one_of("reason", reason := reason.lower(), CLOSURE_REASONS)
    status = _status_allowing("closed", debit_card(db, card_id), card_id, "ACTIVE", "PENDING")
    db.change("debit_cards", card_id, status="CLOSED", closed_date=TODAY, closure_reason=reason)
    reply = (
        f"Debit Card Closed Successfully\nCard ID: {card_id}\nPrevious Status: {status}\n"
        f"New Status: CLOSED\nClosure Reason: {titled(reason)}\nClosure Date: {TODAY}\n\n"
    )
    if reason in SECURITY_REASONS:
        reply += f"{db.texts['closed_security']}\n"
    if reason == "fraud_suspected":
        reply += f"{db.texts['closed_fraud']}\n"
    return f"{reply}\n{db.texts['closed_final']}"


@write
def freeze_debit_card_3892(db: Bank, card_id: str) -> str:
    each_given(".", card_id=card_id)
    card = debit_card(db, card_id)
    require(card.get("status") != "FROZEN", f"Debit card '{card_id}' is already frozen.")
    _status_allowing("frozen", card, card_id, "ACTIVE")
    db.change("debit_cards", card_id, status="FROZEN", frozen_date=TODAY)
    return (
        f"Debit Card Frozen Successfully\nCard ID: {card_id}\nStatus: FROZEN\n"
        f"Frozen Date: {TODAY}\n\n{db.texts['frozen']}"
    )


@write
def unfreeze_debit_card_3893(db: Bank, card_id: str) -> str:
    each_given(".", card_id=card_id)
    card = debit_card(db, card_id)
    require(card.get("status") != "ACTIVE", f"Debit card '{card_id}' is already active.")
    _status_allowing("unfrozen", card, card_id, "FROZEN")
    require_open_account(db, card, "unfrozen")
    db.change("debit_cards", card_id, status="ACTIVE", unfrozen_date=TODAY)
    return (
        f"Debit Card Unfrozen Successfully\nCard ID: {card_id}\nStatus: ACTIVE\n"
        f"Unfrozen Date: {TODAY}\n\n{db.texts['unfrozen']}"
    )


def _status_allowing(action: str, card: Json, card_id: str, *allowed: str) -> str | None:
    status = card.get("status")
    require(
        status in allowed,
        f"Debit card '{card_id}' cannot be {action}. Current status: {status}. "
        f"Only {' or '.join(allowed)} cards can be {action}.",
    )
    return status


@write
def set_debit_card_recurring_block_7382(db: Bank, card_id: str, block_recurring: bool) -> str:
    each_given(card_id=card_id)
    status = debit_card(db, card_id).get("status", "").upper()
    require(
        status == "ACTIVE",
        f"Cannot update recurring block settings for a card with status '{status}'. "
        "Card must be ACTIVE.",
    )
    db.change("debit_cards", card_id, recurring_blocked=block_recurring)
    state = "blocked" if block_recurring else "unblocked"
    text = db.texts[f"recurring_{state}"]
    return f"Recurring payments {state.upper()} for debit card {card_id}.\n{text}"


@write
def clear_debit_card_fraud_alert_4892(db: Bank, card_id: str, reason: str) -> str:
    each_given(".", card_id=card_id, reason=reason)
    require(
        reason in ("customer_verified", "velocity_clear"),
        f"Invalid reason '{reason}'. Must be one of: customer_verified, velocity_clear",
    )
    card = debit_card(db, card_id)
    lacks = f"Debit card '{card_id}' does not have an active"
    cleared = f"Cleared Successfully\nCard ID: {card_id}\nCleared Date: {TODAY}\n\n"
    if reason == "velocity_clear":
        require(card.get("velocity_blocked"), f"{lacks} velocity block.")
        db.change("debit_cards", card_id, velocity_blocked=False, velocity_cleared_date=TODAY)
        return f"Velocity Block {cleared}{db.texts['velocity_cleared']}"
    require(card.get("fraud_alert_active"), f"{lacks} fraud alert.")
    require(card.get("alert_source") != "bank_initiated", db.texts["alert_bank_initiated"])
    db.change(
        "debit_cards", card_id, fraud_alert_active=False, alert_source=None,
        fraud_alert_cleared_date=TODAY,
    )  # fmt: skip
    return f"Fraud Alert {cleared}{db.texts['alert_cleared']}"


@write
def reset_debit_card_pin_6284(db: Bank, card_id: str, last_4_digits: str, new_pin: str) -> str:
    all_given(card_id=card_id, last_4_digits=last_4_digits, new_pin=new_pin)
    require_digits(last_4_digits, 4, "Last 4 digits")
    require_secure(new_pin)
    card = debit_card(db, card_id)
    require_last_digits(card, last_4_digits)
    reply = _set_pin(db, card, card_id, "reset", "reset")
    db.change("debit_cards", card_id, pin_locked=False, pin_attempts_remaining=3)
    return reply


@write
def change_debit_card_pin_6285(db: Bank, card_id: str, current_pin: str, new_pin: str) -> str:
    all_given(card_id=card_id, current_pin=current_pin, new_pin=new_pin)
    require_digits(current_pin, 4, "Current PIN")
    require_secure(new_pin)
    require(new_pin != current_pin, "New PIN must be different from current PIN.")
    return _set_pin(db, debit_card(db, card_id), card_id, "change", "changed")


def _set_pin(db: Bank, card: Json, card_id: str, verb: str, done: str) -> str:
    require(
        card.get("status") == "ACTIVE",
        f"Cannot {verb} PIN. Card status is {card.get('status')}. "
        f"Only ACTIVE cards can have their PIN {done}.",
    )
    db.change("debit_cards", card_id, pin_last_changed=TODAY)
    return (
        f"Debit Card PIN {done.title()} Successfully\nCard ID: {card_id}\n"
        f"PIN Changed: {TODAY}\n\n{db.texts[f'pin_{done}']}"
    )
