"""Moving money. Some tools store a balance with a `$` and some without, and scoring sees which."""

from typing import NamedTuple

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    as_float,
    bank_account,
    found,
    given,
    one_of,
    owned_credit_card,
    require,
    require_live,
    require_positive,
)
from seatau_harness.domains.banking.values import TODAY, bullets, dollars, hashed, holdings
from seatau_harness.domains.tool import write


@write
def pay_credit_card_from_checking_9182(
    db: Bank, user_id: str, checking_account_id: str, credit_card_account_id: str, amount: float
) -> str:
    account_id, card_id = checking_account_id, credit_card_account_id
    listed = "user_id, checking_account_id, credit_card_account_id, amount"
    given(user_id, account_id, card_id, amount is not None, listed=listed)
    amount = as_float(amount, "Invalid payment amount. Must be a positive number.")
    require_positive(amount, "Payment amount must be a positive number.")
    account = found(db, "accounts", account_id, "Checking account")
    require(
        account.get("user_id") == user_id,
        f"Checking account '{account_id}' does not belong to user '{user_id}'.",
    )
    require(
        account.get("class") == "checking", f"Account '{account_id}' is not a checking account."
    )
    balance = holdings(account)
    require(
        balance >= amount,
        f"Insufficient funds in checking account. Available balance: ${balance:.2f}, "
        f"requested payment: ${amount:.2f}.",
    )
    owed = dollars(owned_credit_card(db, card_id, user_id).get("current_balance", 0))
    require(
        owed >= amount,
        f"Payment amount (${amount:.2f}) exceeds credit card balance (${owed:.2f}). "
        "Please specify an amount up to the outstanding balance.",
    )
    db.change("accounts", account_id, current_holdings=f"{balance - amount:.2f}")
    db.change("credit_card_accounts", card_id, current_balance=f"${owed - amount:.2f}")
    shown = {
        "Payment Amount": f"${amount:.2f}",
        "From Checking Account": account_id,
        "To Credit Card Account": card_id,
        "New Checking Balance": f"${balance - amount:.2f}",
        "New Credit Card Balance": f"${owed - amount:.2f}",
    }
    summary = bullets("Payment processed successfully!", shown)
    return f"{summary}\nThe payment has been applied immediately."


@write
def transfer_funds_between_bank_accounts_7291(
    db: Bank, source_account_id: str, destination_account_id: str, amount: float
) -> str:
    source_id, target_id = source_account_id, destination_account_id
    listed = "source_account_id, destination_account_id, amount"
    given(source_id, target_id, amount is not None, listed=listed)
    amount = as_float(amount, f"Invalid amount '{amount}'. Must be a number.")
    require_positive(amount, "Transfer amount must be positive.")
    require(source_id != target_id, "Source and destination accounts cannot be the same.")
    source = found(db, "accounts", source_id, "Source account")
    target = found(db, "accounts", target_id, "Destination account")
    require_live(source, source_id, "Source account")
    require_live(target, target_id, "Destination account")
    balance = holdings(source)
    require(
        balance >= amount,
        f"Insufficient funds. Source account balance is ${balance:.2f}, "
        f"but transfer amount is ${amount:.2f}.",
    )
    left, grown = f"${balance - amount:.2f}", f"${holdings(target) + amount:.2f}"
    db.change("accounts", source_id, current_holdings=left)
    db.change("accounts", target_id, current_holdings=grown)
    shown = {
        "Amount": f"${amount:.2f}",
        "From": f"{source_id} (new balance: {left})",
        "To": f"{target_id} (new balance: {grown})",
    }
    return bullets("Transfer completed successfully!", shown)


class _Kind(NamedTuple):
    name: str
    classes: tuple[str, ...]
    credit_types: tuple[str, ...]
    sign: str  # before the stored balance
    rule: str


_CHECKING = _Kind(
    "checking",
    ("checking",),
    ("rebate_credit", "fee_refund"),
    "$",
    "Credits can only be applied to checking accounts.",
)
_SAVINGS = _Kind(
    "savings",
    ("saving", "savings"),
    ("interest_correction", "fee_refund", "goodwill_credit"),
    "",
    "This tool only applies to savings accounts.",
)


@write
def apply_checking_account_credit_5829(
    db: Bank, account_id: str, amount: float, credit_type: str
) -> str:
    return _credit(db, _CHECKING, account_id, amount, credit_type)


@write
def apply_savings_account_credit_6831(
    db: Bank, account_id: str, amount: float, credit_type: str
) -> str:
    return _credit(db, _SAVINGS, account_id, amount, credit_type)


def _credit(db: Bank, kind: _Kind, account_id: str, amount: float, credit_type: str) -> str:
    given(account_id, amount is not None, credit_type)
    amount = as_float(amount, "Invalid credit amount. Must be a number.")
    require_positive(amount, "Credit amount must be positive.")
    one_of("credit_type", credit_type, kind.credit_types)
    account = bank_account(db, account_id)
    require(
        account.get("class", "").lower() in kind.classes,
        f"Account '{account_id}' is not a {kind.name} account. {kind.rule}",
    )
    require_live(account, account_id)
    old = holdings(account)
    db.change("accounts", account_id, current_holdings=f"{kind.sign}{old + amount:.2f}")
    key = "txn_" + hashed(16, f"{kind.name}_credit:{account_id}:{credit_type}:{amount}:{TODAY}")
    row = {
        "transaction_id": key,
        "account_id": account_id,
        "date": TODAY,
        "description": f"{credit_type.replace('_', ' ').upper()} - CUSTOMER SERVICE",
        "amount": amount,
        "type": credit_type,
        "status": "posted",
    }
    db.insert("bank_account_transaction_history", row)
    shown = {
        "Transaction ID": key,
        "Account": account_id,
        "Credit Type": credit_type,
        "Amount": f"${amount:.2f}",
        "Previous Balance": f"${old:.2f}",
        "New Balance": f"${old + amount:.2f}",
    }
    return bullets("\nCredit applied successfully!", shown)
