"""Hidden tools that only read."""

import json
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import bank_account, each_given, found, given, require
from seatau_harness.domains.banking.lookups import listing, lookup
from seatau_harness.domains.banking.values import DATE, executed
from seatau_harness.domains.tool import Refusal, read

_CARD = "credit_card_account_id"


@read
def get_debit_dispute_status_7483(db: Bank, user_id: str) -> str:
    none = "No debit card disputes found for this user."
    rows = _history(db, "debit_card_disputes", "user_id", user_id, none)
    return executed(
        "Debit card dispute history retrieved successfully.",
        "get_debit_dispute_status_7483",
        f"Debit card dispute history for user {user_id}:\n{rows}",
    )


@read
def get_user_dispute_history_7291(db: Bank, user_id: str) -> str:
    none = "No transaction disputes found for this user."
    rows = _history(db, "transaction_disputes", "user_id", user_id, none)
    return executed(
        "User transaction dispute history retrieved successfully.",
        "get_user_dispute_history_7291",
        f"Transaction dispute history for user {user_id}:\n{rows}",
    )


@read
def get_pending_replacement_orders_5765(db: Bank, credit_card_account_id: str) -> str:
    none = "No pending replacement orders found for this credit card account."
    rows = _history(db, "credit_card_orders", _CARD, credit_card_account_id, none)
    return executed(
        "Pending replacement orders check completed.",
        "get_pending_replacement_orders_5765",
        f"Replacement orders for credit card account {credit_card_account_id}:\n{rows}",
    )


@read
def get_closure_reason_history_8293(db: Bank, credit_card_account_id: str) -> str:
    none = "No closure reason records found for this credit card account."
    rows = _history(db, "credit_card_closure_reasons", _CARD, credit_card_account_id, none)
    return executed(
        "Closure reason history retrieved successfully.",
        "get_closure_reason_history_8293",
        f"Closure reason history for credit card account {credit_card_account_id}:\n{rows}",
    )


@read
def get_credit_limit_increase_history_4829(db: Bank, credit_card_account_id: str) -> str:
    none = "No credit limit increase requests found for this account."
    rows = _history(db, "credit_limit_increase_requests", _CARD, credit_card_account_id, none)
    return executed(
        "Credit limit increase history retrieved.",
        "get_credit_limit_increase_history_4829",
        f"Credit limit increase history for account {credit_card_account_id}:\n{rows}",
    )


def _history(db: Bank, table: str, field: str, value: str, none: str) -> str:
    each_given(**{field: value})
    return lookup(db, table, field, value, otherwise=f"\n{none}")


@read
def get_all_user_accounts_by_user_id_3847(db: Bank, user_id: str) -> str:
    each_given(user_id=user_id)
    bank = lookup(db, "accounts", "user_id", user_id, otherwise="  No bank accounts found.")
    cards = lookup(
        db, "credit_card_accounts", "user_id", user_id, otherwise="  No credit card accounts found."
    )
    return executed(
        "User accounts retrieved successfully.",
        "get_all_user_accounts_by_user_id_3847",
        f"Accounts for user {user_id}:\n\nBank Accounts:\n{bank}\n\nCredit Card Accounts:\n{cards}",
    )


@read
def get_bank_account_transactions_9173(db: Bank, account_id: str) -> str:
    each_given(account_id=account_id)
    bank_account(db, account_id)
    table = "bank_account_transaction_history"
    keys = db[table].find("account_id", account_id)
    keys.sort(key=lambda key: _moment(db[table][key]), reverse=True)
    rows = listing(db, table, keys) if keys else "\nNo transactions found for this account."
    return executed(
        "Bank account transactions retrieved successfully.",
        "get_bank_account_transactions_9173",
        f"Transactions for account {account_id}:\n{rows}",
    )


def _moment(transaction: Json) -> datetime:
    for form in DATE, f"{DATE} %H:%M:%S":
        with suppress(ValueError):
            return datetime.strptime(str(transaction.get("date")), form)
    return datetime.min


@read
def get_atm_deposit_images_8473(db: Bank, transaction_id: str) -> str:
    each_given(transaction_id=transaction_id)
    deposit = found(db, "bank_account_transaction_history", transaction_id, "Transaction")
    require(
        deposit.get("type") == "atm_deposit",
        f"Transaction '{transaction_id}' is not an ATM deposit. "
        "This tool only works for ATM deposit transactions.",
    )
    atm = deposit.get("description", "")
    require(
        "RHO-BANK" in atm.upper() or "RHOBANK" in atm.upper(),
        f"Transaction '{transaction_id}' is from a third-party ATM. {db.texts['atm_third_party']}",
    )
    return (
        f"ATM Deposit Image Retrieval Results\n{'=' * 37}\nTransaction ID: {transaction_id}\n"
        f"ATM: {atm}\nDeposit Date: {deposit['date']}\n"
        f"Amount Recorded: ${abs(deposit['amount']):.2f}\n\n"
        f"--- IMAGE STATUS ---\nStatus: IMAGES NOT AVAILABLE\n{db.texts['atm_no_images']}"
    )


@read
def get_payment_history_6183(db: Bank, credit_card_account_id: str, months: int) -> str:
    given(credit_card_account_id, months is not None, listed=f"{_CARD}, months")
    try:
        months = int(months)
    except (TypeError, ValueError):
        raise Refusal("Error: Invalid months value. Must be a positive integer.") from None
    require(months > 0, "months must be a positive integer.")
    payments = db.rows("payment_history", _CARD, credit_card_account_id)
    if not payments:
        return f"No payment history found for account '{credit_card_account_id}'."
    payments = sorted(payments, key=lambda row: row.get("payment_date", ""), reverse=True)[:months]
    on_time = list(takewhile(lambda row: row.get("status") == "ON_TIME", payments))
    return (
        f"Payment history for account '{credit_card_account_id}' (last {months} months):\n"
        f"Consecutive on-time payments: {len(on_time)}"
    ) + "".join(
        f"\n\n  - Payment Date: {row.get('payment_date')}\n"
        f"    Amount: {row.get('amount')}\n    Status: {row.get('status')}"
        for row in payments
    )


@read
def get_debit_cards_by_account_id_7823(db: Bank, account_id: str) -> str:
    require(account_id, "Missing required parameter 'account_id'.")
    require(
        bank_account(db, account_id).get("class", "").lower() in ("checking", "business_checking"),
        f"Account '{account_id}' is not a checking account. "
        "Debit cards are only available for checking accounts.",
    )
    table = db["debit_cards"]
    cards = [{"card_id": key} | table[key] for key in table.find("account_id", account_id)]
    if not cards:
        return f"No debit cards found for account '{account_id}'."
    for card in cards:
        for stored, shown in ("last_4_digits", "card_number_last_4"), ("issue_date", "date_issued"):
            if stored in card:
                card[shown] = card.pop(stored)
    cards.sort(key=lambda card: card.get("date_issued", ""), reverse=True)
    return json.dumps(cards, indent=2)
