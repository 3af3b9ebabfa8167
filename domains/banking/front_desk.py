"""The agent's offered tools: who the customer is, and handing the call over."""

from typing import Literal, get_args

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import found, require
from seatau_harness.domains.banking.lookups import lookup
from seatau_harness.domains.banking.values import NOW, bullets
from seatau_harness.domains.tool import Refusal, generic, read, write

TransferReason = Literal[
    "fraud_or_security_concern",
    "account_closure_request",
    "deceased_account_holder",
    "legal_or_regulatory_matter",
    "account_ownership_dispute",
    "complex_billing_dispute",
    "abusive_customer_behavior",
    "third_party_inquiry",
    "technical_system_error",
    "unconfirmed_external_communication",
    "customer_demands_after_unavailable_offer_refusal",
    "kb_search_unsuccessful_customer_requests_transfer",
    "specialized_department_required",
    "accessibility_or_special_needs",
    "customer_frustrated_demands_human",
    "supervisor_request_service_complaint",
    "customer_requests_human_no_specific_reason",
    "request_completed_customer_wants_human_followup",
    "other",
]


@generic
def transfer_to_human_agents(db: Bank, summary: str, reason: TransferReason = "other") -> str:
    reasons = get_args(TransferReason)
    require(
        reason in reasons,
        f"Invalid transfer reason '{reason}'. Must be one of: {', '.join(reasons)}",
    )
    return f"Transfer successful (reason: {reason}). A human agent will assist you shortly."


@read
def get_current_time(db: Bank) -> str:
    return f"The current time is {NOW} EST."


@read
def get_user_information_by_id(db: Bank, user_id: str) -> str:
    return lookup(db, "users", "user_id", user_id)


@read
def get_user_information_by_name(db: Bank, customer_name: str) -> str:
    return lookup(db, "users", "name", customer_name)


@read
def get_user_information_by_email(db: Bank, email: str) -> str:
    return lookup(db, "users", "email", email)


@write
def change_user_email(db: Bank, user_id: str, new_email: str) -> str:
    found(db, "users", user_id, "User with ID")
    db.change("users", user_id, email=new_email)
    return bullets("Email updated successfully.", {"User ID": user_id, "New Email": new_email})


@read
def get_referrals_by_user(db: Bank, user_id: str) -> str:
    return lookup(db, "referrals", "referrer_id", user_id)


@read
def get_credit_card_transactions_by_user(db: Bank, user_id: str) -> str:
    return lookup(db, "credit_card_transaction_history", "user_id", user_id)


@read
def get_credit_card_accounts_by_user(db: Bank, user_id: str) -> str:
    return lookup(db, "credit_card_accounts", "user_id", user_id)


@write
def log_verification(
    db: Bank,
    name: str,
    user_id: str,
    address: str,
    email: str,
    phone_number: str,
    date_of_birth: str,
    time_verified: str,
) -> str:
    time = time_verified.replace(" ", "_").replace(":", "").replace("-", "")
    row = {
        "name": name,
        "user_id": user_id,
        "address": address,
        "email": email,
        "phone_number": phone_number,
        "date_of_birth": date_of_birth,
        "time_verified": time_verified,
    }
    if not db.insert("verification_history", row, f"{user_id}_{time}"):
        raise Refusal("Failed to log verification: Record may already exist.")
    shown = {"User": f"{name} (ID: {user_id})", "Verified at": time_verified}
    return bullets("Verification logged successfully.", shown)


TOOLS = (
    transfer_to_human_agents,
    get_current_time,
    get_user_information_by_id,
    get_user_information_by_name,
    get_user_information_by_email,
    change_user_email,
    get_referrals_by_user,
    get_credit_card_transactions_by_user,
    get_credit_card_accounts_by_user,
    log_verification,
)
