"""Opening and closing bank accounts.

A pack's accounts have `class` and `level`. A new one has `account_type` and `account_class`
instead, and so fails every test of `class`, as it does in the benchmark.
"""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import (
    LIVE,
    as_float,
    bank_account,
    found,
    given,
    one_of,
    require,
)
from seatau_harness.domains.banking.values import TODAY, age, bullets, hashed, holdings
from seatau_harness.domains.tool import Refusal, write

ACCOUNT_TYPES = ("checking", "savings", "business_checking", "business_savings")
# An account's class and levels, the fee for closing it early, and the days for which that holds.
EARLY_CLOSURE = (
    ("checking", ("Light Blue", "Light Green", "Green Fee-Free"), 15, 30),
    ("checking", ("Blue", "Green"), 25, 60),
    ("checking", ("Evergreen",), 50, 90),
    ("checking", ("Bluest",), 100, 180),
    ("savings", ("Bronze",), 20, 60),
    ("savings", ("Silver", "Silver Plus"), 35, 90),
    ("savings", ("Gold", "Gold Plus", "Gold Years"), 75, 180),
    ("savings", ("Platinum", "Platinum Plus", "Diamond Elite"), 150, 270),
)


@write
def open_bank_account_4821(db: Bank, user_id: str, account_type: str, account_class: str) -> str:
    given(user_id, account_type, account_class)
    one_of("account_type", account_type, ACCOUNT_TYPES)
    require(
        _is_eligible(account_type, db.rows("accounts", "user_id", user_id)),
        "Account eligibility requirements not met.",
    )
    key = hashed(16, f"account:{user_id}:{account_type}:{account_class}")
    row = {
        "account_id": key,
        "user_id": user_id,
        "account_type": account_type,
        "account_class": account_class,
        "current_holdings": "0.00",
        "status": "OPEN",
        "date_opened": TODAY,
    }
    if not db.insert("accounts", row):
        raise Refusal(f"Failed to open account: Account ID '{key}' may already exist.")
    shown = {
        "Account ID": key,
        "User ID": user_id,
        "Account Type": account_type,
        "Account Class": account_class,
        "Status": "OPEN",
        "Initial Balance": "$0.00",
        "Date Opened": TODAY,
    }
    return bullets("Bank account opened successfully!", shown)


def _is_eligible(account_type: str, accounts: list[Json]) -> bool:
    def live(*types: str) -> list[Json]:
        return [
            account
            for account in accounts
            if account.get("account_type", account.get("class")) in types
            and account.get("status") in LIVE
        ]

    personal = live("checking", "personal_checking")
    match account_type:
        case "savings":
            return any(age(account) >= 14 for account in personal)
        case "business_checking":
            return bool(personal) and all(one.get("status") != "CLOSED" for one in accounts)
        case "business_savings":
            is_overdrawn = any(holdings(account) < 0 for account in accounts)
            return not is_overdrawn and any(age(one) >= 30 for one in live("business_checking"))
    return True


@write
def close_bank_account_7392(
    db: Bank,
    account_id: str,
    reason: str = "Customer requested closure",
    waive_early_closure_fee: bool = False,
) -> str:
    require(account_id, "Missing required parameter (account_id).")
    account = bank_account(db, account_id)
    require(account.get("status") != "CLOSED", f"Account '{account_id}' is already closed.")
    balance, fee = holdings(account), 0 if waive_early_closure_fee else _closure_fee(account)
    require(not fee or balance >= fee, "Account unable to be closed.")
    require(
        balance == fee,
        f"Account balance must be $0.00 before closing. Current balance: ${balance:.2f}",
    )
    db.change(
        "accounts", account_id, status="CLOSED", date_closed=TODAY, closure_reason=reason,
        early_closure_fee_waived=waive_early_closure_fee,
    )  # fmt: skip
    shown = {
        "Account ID": account_id,
        "Account Type": account.get("account_type", "N/A"),
        "Account Class": account.get("account_class", "N/A"),
        "Status": "CLOSED",
        "Date Closed": TODAY,
        "Reason": reason,
        "Early Closure Fee Waived": "Yes" if waive_early_closure_fee else "No",
    }
    return bullets("Bank account closed successfully!", shown)


def _closure_fee(account: Json) -> int:
    level = account.get("level", "").removesuffix(" Account")
    for kind, levels, fee, days in EARLY_CLOSURE:
        if account.get("class") == kind and level in levels and age(account) < days:
            return fee
    return 0


@write
def submit_interest_discrepancy_report_7294(
    db: Bank,
    account_id: str,
    user_id: str,
    expected_apy: float,
    actual_apy: float,
    amount_difference: float,
) -> str:
    """Stores nothing: the benchmark sends the report to a table that does not exist."""
    numbers = expected_apy, actual_apy, amount_difference
    given(account_id, user_id, None not in numbers)
    invalid = "expected_apy, actual_apy, and amount_difference must be numbers."
    expected, actual, amount = (as_float(number, invalid) for number in numbers)
    account, user = bank_account(db, account_id), found(db, "users", user_id, "User")
    seed = f"interest_report:{account_id}:{user_id}:{expected}:{actual}:{TODAY}"
    shown = {
        "Report ID": f"IDR_{hashed(16, seed)}",
        "Account": f"{account_id} ({account.get('level', 'Unknown')})",
        "Customer": user.get("name", "Unknown"),
        "Expected APY": f"{expected}%",
        "Actual APY": f"{actual}%",
        "APY Difference": f"{round(expected - actual, 4)}%",
        "Amount Difference": f"${amount:.2f}",
        "Status": "PENDING_REVIEW",
    }
    summary = bullets("\nInterest Discrepancy Report Submitted Successfully!", shown)
    return f"{summary}\n\n{db.texts['interest_report']}"
