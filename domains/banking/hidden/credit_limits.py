"""Asking for a higher credit limit, and deciding on it."""

from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    as_float,
    credit_card,
    given,
    owned_credit_card,
    require,
    require_positive,
)
from seatau_harness.domains.banking.values import TODAY, bullets, dollars, hashed
from seatau_harness.domains.tool import write

DENIAL_REASONS = (
    "insufficient_account_age", "cooldown_period_active", "pending_disputes",
    "pending_replacement_card", "past_due_balance", "high_utilization",
    "insufficient_payment_history", "requested_amount_exceeds_limit", "other",
)  # fmt: skip
_REQUESTS = "credit_limit_increase_requests"


@write
def submit_credit_limit_increase_request_7392(
    db: Bank, credit_card_account_id: str, user_id: str, requested_increase_amount: int
) -> str:
    card_id = credit_card_account_id
    given(card_id, user_id, requested_increase_amount is not None)
    invalid = "Invalid requested_increase_amount. Must be a whole number"
    amount = as_float(requested_increase_amount, f"{invalid}.")
    require(amount.is_integer(), f"{invalid} of dollars.")
    require_positive(increase := int(amount), "Requested increase amount must be positive.")
    owned_credit_card(db, card_id, user_id)
    row = _request(card_id, user_id, increase, requested_increase_amount=increase)
    row |= {"submitted_at": TODAY, "status": "PENDING"}
    require(db.insert(_REQUESTS, row), "A similar request may already exist.")
    shown = {
        "Request ID": row["request_id"],
        "Account": card_id,
        "Requested Increase": f"${increase:,}",
        "Status": "PENDING",
    }
    return bullets(
        "Credit limit increase request submitted successfully.\n\n"
        "Executed: submit_credit_limit_increase_request_7392",
        shown,
    )


@write
def approve_credit_limit_increase_5847(
    db: Bank, credit_card_account_id: str, user_id: str, new_credit_limit: int
) -> str:
    card_id = credit_card_account_id
    given(card_id, user_id, new_credit_limit is not None)
    card = owned_credit_card(db, card_id, user_id)
    require(
        _is_in_good_standing(db, card, card_id, user_id),
        "Credit limit increase request cannot be approved at this time.",
    )
    old, new = dollars(card.get("credit_limit", 0)), float(new_credit_limit)
    before, after, increase = (f"${amount:.2f}" for amount in (old, new, new - old))
    db.change("credit_card_accounts", card_id, credit_limit=after)
    # A request for the same increase has the same id, and so stays pending.
    row = _request(
        card_id, user_id, new - old, previous_limit=before, new_limit=after,
        increase_amount=increase, decision_date=TODAY, status="APPROVED",
    )  # fmt: skip
    db.insert(_REQUESTS, row)
    shown = {
        "Account": card_id,
        "Previous Limit": before,
        "New Limit": after,
        "Increase": increase,
        "Effective Date": TODAY,
    }
    summary = bullets("Credit limit increase approved!", shown)
    return f"{summary}\nThe customer will receive a confirmation email."


@write
def deny_credit_limit_increase_5848(
    db: Bank, credit_card_account_id: str, user_id: str, denial_reason: str
) -> str:
    card_id = credit_card_account_id
    given(card_id, user_id, denial_reason)
    require(
        denial_reason in DENIAL_REASONS,
        f"Invalid denial_reason. Must be one of: {', '.join(DENIAL_REASONS)}",
    )
    credit_card(db, card_id)
    decision = {"denial_reason": denial_reason, "decision_date": TODAY, "status": "DENIED"}
    db.insert(_REQUESTS, _request(card_id, user_id, 0, **decision))
    shown = {"Account": card_id, "Denial Reason": denial_reason, "Date": TODAY}
    summary = bullets("Credit limit increase request denied.", shown)
    return f"{summary}\nThe customer will receive a notification explaining the denial."


def _request(card_id: str, user_id: str, increase: float, **fields: Any) -> Json:
    key = "cli_" + hashed(12, f"cli_request:{card_id}:{user_id}:{increase:.2f}")
    return {"request_id": key, "credit_card_account_id": card_id, "user_id": user_id} | fields


def _is_in_good_standing(db: Bank, card: Json, card_id: str, user_id: str) -> bool:
    disputes = db.rows("transaction_disputes", "user_id", user_id)
    orders = db.rows("credit_card_orders", "credit_card_account_id", card_id)
    status = card.get("account_status", "").upper()
    return not (
        any(row.get("status") in ("SUBMITTED", "UNDER_REVIEW", "PENDING") for row in disputes)
        or any(row.get("status") in ("PENDING", "PROCESSING", "SHIPPED") for row in orders)
        or status in ("PAST_DUE", "DELINQUENT", "COLLECTIONS", "CLOSED")
    )
