"""Replacing, crediting, flagging and closing a credit card."""

from seatau_harness.domains.banking import values
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    found,
    given,
    look_up_credit_card,
    one_of,
    require,
    require_positive,
)
from seatau_harness.domains.banking.values import TODAY, bullets, executed, hashed, titled
from seatau_harness.domains.tool import write

REPLACEMENT_REASONS = ("fraud_suspected", "lost", "stolen", "damaged", "expired", "other")
CLOSURE_REASONS = (
    "annual_fee", "not_using_card", "found_better_card", "unhappy_with_rewards",
    "simplifying_finances", "negative_experience", "other",
)  # fmt: skip
CREDIT_REASONS = (
    "goodwill_adjustment", "promotional_credit", "annual_fee_reversal", "late_fee_reversal",
    "interest_charge_reversal", "dispute_resolution", "price_match", "retention_offer",
    "error_correction", "other",
)  # fmt: skip
FLAG_TYPES = ("annual_fee_waived", "promotional_apr", "rewards_bonus", "other")
FLAG_REASONS = ("retention_offer", "loyalty_benefit", "promotional", "error_correction", "other")


@write
def update_transaction_rewards_3847(db: Bank, transaction_id: str, new_rewards_earned: str) -> str:
    given(transaction_id, new_rewards_earned)
    found(db, "credit_card_transaction_history", transaction_id, "Transaction")
    db.change("credit_card_transaction_history", transaction_id, rewards_earned=new_rewards_earned)
    shown = {"Transaction ID": transaction_id, "New Rewards": new_rewards_earned}
    return executed(
        "Transaction rewards updated successfully.",
        "update_transaction_rewards_3847",
        bullets("Transaction updated:", shown),
        transaction_id=transaction_id,
        new_rewards_earned=new_rewards_earned,
    )


@write
def order_replacement_credit_card_7291(
    db: Bank,
    credit_card_account_id: str,
    user_id: str,
    shipping_address: str,
    reason: str,
    expedited_shipping: bool = False,
) -> str:
    card_id = credit_card_account_id
    listed = "credit_card_account_id, user_id, shipping_address, reason"
    given(card_id, user_id, shipping_address, reason, listed=listed)
    one_of("reason", reason, REPLACEMENT_REASONS)
    look_up_credit_card(db, card_id)
    key = "ccord_" + hashed(12, f"credit_card_order:{card_id}:{user_id}:{reason}")
    row = {
        "order_id": key,
        "credit_card_account_id": card_id,
        "user_id": user_id,
        "shipping_address": shipping_address,
        "reason": reason,
        "expedited_shipping": expedited_shipping,
        "order_date": TODAY,
        "status": "ORDERED",
        "old_card_cancelled": True,
    }
    require(
        db.insert("credit_card_orders", row),
        "Order may have already been placed for this card replacement.",
    )
    if card_id in db["credit_card_accounts"]:
        db.change("credit_card_accounts", card_id, status="CLOSED", closed_date=TODAY)
    method, days = ("Expedited", "2-3") if expedited_shipping else ("Standard", "7-10")
    return (
        f"Order ID: {key}\nCard Account: {card_id}\nReason: {titled(reason)}\n"
        f"Shipping Address: {shipping_address}\nShipping Method: {method}\n"
        f"Expected Delivery: {days} business days\n\n{db.texts['credit_replaced']}"
    )


@write
def log_credit_card_closure_reason_4521(
    db: Bank, credit_card_account_id: str, user_id: str, closure_reason: str
) -> str:
    card_id = credit_card_account_id
    given(card_id, user_id, closure_reason)
    one_of("closure_reason", closure_reason, CLOSURE_REASONS)
    key = "clsr_" + hashed(12, f"closure_reason:{card_id}:{user_id}")
    said = {"credit_card_account_id": card_id, "user_id": user_id, "closure_reason": closure_reason}
    row = {"record_id": key, **said, "logged_at": TODAY, "status": "LOGGED"}
    db.insert("credit_card_closure_reasons", row)
    return executed(
        "Closure reason logged successfully.",
        "log_credit_card_closure_reason_4521",
        f"Closure reason '{closure_reason}' logged for account {card_id}.",
        **said,
    )


@write
def apply_statement_credit_8472(
    db: Bank, user_id: str, credit_card_account_id: str, amount: float, reason: str
) -> str:
    card_id, listed = credit_card_account_id, "user_id, credit_card_account_id, amount, reason"
    given(user_id, card_id, amount is not None, reason, listed=listed)
    require_positive(amount, "Credit amount must be positive.")
    one_of("reason", reason, CREDIT_REASONS)
    look_up_credit_card(db, card_id)
    key = values.transaction_id(user_id, "STATEMENT_CREDIT", reason, amount, "Statement Credit")
    row = {
        "transaction_id": key,
        "user_id": user_id,
        "credit_card_account_id": card_id,
        "credit_card_type": "N/A",
        "merchant_name": "Rho-Bank Statement Credit",
        "transaction_amount": f"-${amount:.2f}",
        "transaction_date": TODAY,
        "category": "Statement Credit",
        "status": "COMPLETED",
        "rewards_earned": "0 points",
        "credit_reason": reason,
    }
    require(
        db.insert("credit_card_transaction_history", row),
        f"Failed to apply statement credit. Transaction ID '{key}' may already exist.",
    )
    shown = {
        "Transaction ID": key,
        "User ID": user_id,
        "Account": card_id,
        "Credit Amount": f"${amount:.2f}",
        "Reason": titled(reason),
        "Date": TODAY,
    }
    heading = "Statement credit applied successfully.\n\nExecuted: apply_statement_credit_8472"
    return bullets(heading, shown)


@write
def apply_credit_card_account_flag_6147(
    db: Bank,
    credit_card_account_id: str,
    user_id: str,
    flag_type: str,
    expiration_date: str,
    reason: str,
) -> str:
    card_id = credit_card_account_id
    listed = "credit_card_account_id, user_id, flag_type, expiration_date, reason"
    given(card_id, user_id, flag_type, expiration_date, reason, listed=listed)
    one_of("flag_type", flag_type, FLAG_TYPES)
    one_of("reason", reason, FLAG_REASONS)
    look_up_credit_card(db, card_id)
    key = "ccflag_" + hashed(12, f"account_flag:{card_id}:{flag_type}:{expiration_date}")
    row = {
        "flag_id": key,
        "credit_card_account_id": card_id,
        "user_id": user_id,
        "flag_type": flag_type,
        "effective_date": TODAY,
        "expiration_date": expiration_date,
        "reason": reason,
        "applied_at": TODAY,
        "status": "ACTIVE",
    }
    require(
        db.insert("credit_card_account_flags", row),
        f"Failed to apply account flag. Flag ID '{key}' may already exist.",
    )
    shown = {
        "Flag ID": key,
        "Account": card_id,
        "User ID": user_id,
        "Flag Type": titled(flag_type),
        "Effective Date": TODAY,
        "Expiration Date": expiration_date,
        "Reason": titled(reason),
    }
    return bullets("Account flag applied successfully!", shown)


@write
def close_credit_card_account_7834(db: Bank, credit_card_account_id: str, user_id: str) -> str:
    card_id, table = credit_card_account_id, "credit_card_accounts"
    given(card_id, user_id, listed="credit_card_account_id, user_id")
    look_up_credit_card(db, card_id)
    require(card_id in db[table], f"Failed to close credit card account '{card_id}'.")
    db.change(table, card_id, status="CLOSED", closed_date=TODAY, closed_by=user_id)
    return executed(
        "Credit card account closed successfully.",
        "close_credit_card_account_7834",
        f"Account {card_id} has been closed.",
        credit_card_account_id=card_id,
        user_id=user_id,
    )
