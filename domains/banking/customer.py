"""The tools that a task may offer the user."""

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import as_float, require
from seatau_harness.domains.banking.hidden.customer import add_referral
from seatau_harness.domains.banking.values import TODAY, bullets, hashed, transaction_id
from seatau_harness.domains.tool import Refusal, write

# A card's rate of rewards, and the categories that earn another.
REWARDS: dict[str, tuple[float, dict[str, float]]] = {
    "Bronze Rewards Card": (1.0, {}),
    "Silver Rewards Card": (1.0, {"Travel": 4.0, "Software": 4.0}),
    "Gold Rewards Card": (2.5, {}),
    "Platinum Rewards Card": (10.0, {}),
    "Business Bronze Rewards Card": (1.0, {}),
    "Business Silver Rewards Card": (1.0, {"Travel": 10.0, "Software": 10.0}),
    "Green Rewards Card": (1.0, {"Sustainable": 3.0}),
    "Business Gold Rewards Card": (1.0, {"Operations": 2.5}),
    "Business Platinum Rewards Card": (1.5, {"Travel": 4.0, "Software": 4.0, "Media": 4.0}),
    "Silver Zoom Card": (1.0, {"Transportation": 3.0}),
    "Diamond Elite Card": (5.0, {}),
    "EcoCard": (1.0, {"Green": 5.0}),
    "Crypto-Cash Back": (2.0, {}),
}


@write
def apply_for_credit_card(
    db: Bank,
    card_type: str,
    customer_name: str,
    annual_income: float,
    rho_bank_subscription: bool = False,
) -> str:
    types = sorted(REWARDS)
    require(card_type in types, f"Invalid card_type '{card_type}'. Must be one of: {types}")
    income = as_float(annual_income, "Invalid annual_income. Must be a number.")
    key = hashed(16, f"credit_card:{card_type}:{customer_name}:{income}:{rho_bank_subscription}")
    row = {
        "application_id": key,
        "card_type": card_type,
        "customer_name": customer_name,
        "annual_income": income,
        "rho_bank_subscription": rho_bank_subscription,
        "status": "PENDING",
        "date": TODAY,
    }
    if not db.insert("credit_card_applications", row):
        raise _taken("application", key)
    return (
        "Credit card application submitted:\nYour application has been successfully submitted. "
        "You will receive a decision within 5-7 business days via email."
    )


@write
def submit_referral(db: Bank, user_id: str, account_type: str) -> str:
    key = hashed(16, ":".join(["referral", user_id, account_type]))  # fails for what is not text
    if not add_referral(db, key, user_id, account_type):
        raise _taken("referral", key)
    shown = {
        "Referral ID": key,
        "Referrer ID": user_id,
        "Account Type": account_type,
        "Status": "NO_PROGRESS",
        "Date": TODAY,
    }
    summary = bullets("Referral request submitted successfully!", shown)
    return f"{summary}\n\n{db.texts['referral_share']}"


@write
def request_human_agent_transfer(db: Bank) -> str:
    number = len(db["human_transfer_requests"]) + 1
    row = {
        "request_id": f"transfer_request_{number}",
        "request_number": number,
        "requested_at": TODAY,
        "status": "PENDING",
    }
    db.insert("human_transfer_requests", row)
    return f"Transfer request #{number} submitted.\nThe agent will process your request."


@write
def submit_transaction(
    db: Bank, user_id: str, credit_card_type: str, merchant_name: str, amount: float, category: str
) -> str:
    require(
        credit_card_type in REWARDS,
        f"Unknown credit card type '{credit_card_type}'. Available types: {list(REWARDS)}",
    )
    key = transaction_id(user_id, credit_card_type, merchant_name, amount, category)
    usual, special = REWARDS[credit_card_type]
    rate = special.get(category, usual)
    points = f"{int(amount * rate)} points"
    row = {
        "transaction_id": key,
        "user_id": user_id,
        "credit_card_type": credit_card_type,
        "merchant_name": merchant_name,
        "transaction_amount": f"${amount:.2f}",
        "transaction_date": TODAY,
        "category": category,
        "status": "COMPLETED",
        "rewards_earned": points,
    }
    if not db.insert("credit_card_transaction_history", row):
        raise _taken("transaction", key)
    shown = {
        "Transaction ID": key,
        "User ID": user_id,
        "Card Type": credit_card_type,
        "Merchant": merchant_name,
        "Amount": f"${amount:.2f}",
        "Category": category,
        "Date": TODAY,
        "Rewards Earned": f"{points} ({rate}% cashback rate)",
    }
    return bullets("Transaction submitted successfully!", shown) + "\n"


def _taken(noun: str, key: str) -> Refusal:
    return Refusal(f"Failed to submit {noun}: Record ID '{key}' may already exist.")
