"""Filing disputes. Neither the transaction nor the customer need exist."""

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import given, one_of, require, require_positive
from seatau_harness.domains.banking.values import TODAY, dispute_id, executed, titled
from seatau_harness.domains.tool import write

CREDIT_REASONS = (
    "unauthorized_fraudulent_charge", "duplicate_charge", "incorrect_amount",
    "goods_services_not_received", "goods_services_not_as_described",
    "canceled_subscription_still_charging", "refund_never_processed",
)  # fmt: skip
DEBIT_CATEGORIES = (
    "unauthorized_transaction", "atm_cash_discrepancy", "atm_deposit_not_credited",
    "duplicate_charge", "incorrect_amount", "goods_services_not_received",
    "recurring_charge_after_cancellation", "card_present_fraud", "card_not_present_fraud",
)  # fmt: skip
FRAUD_CATEGORIES = ("unauthorized_transaction", "card_present_fraud", "card_not_present_fraud")
TRANSACTION_TYPES = (
    "pin_purchase", "signature_purchase", "online_purchase", "atm_withdrawal", "atm_deposit",
    "recurring_payment", "person_to_person",
)  # fmt: skip
DEBIT_CARD_ACTIONS = ("keep_active", "freeze_pending_investigation", "close_and_reissue")
_ALREADY_FILED = "Dispute may have already been filed for this transaction."


@write
def file_credit_card_transaction_dispute_4829(
    db: Bank,
    transaction_id: str,
    card_action: str,
    card_last_4_digits: str,
    full_name: str,
    user_id: str,
    phone: str,
    email: str,
    address: str,
    contacted_merchant: bool,
    purchase_date: str,
    issue_noticed_date: str,
    dispute_reason: str,
    resolution_requested: str,
    eligible_for_provisional_credit: bool,
    partial_refund_amount: float | None = None,
) -> str:
    given(transaction_id, user_id)
    one_of("card_action", card_action, ("keep_active", "cancel_and_reissue"))
    one_of("dispute_reason", dispute_reason, CREDIT_REASONS)
    one_of("resolution_requested", resolution_requested, ("full_refund", "partial_refund"))
    require(
        resolution_requested != "partial_refund" or partial_refund_amount is not None,
        "partial_refund_amount is required when resolution_requested is 'partial_refund'.",
    )
    key = dispute_id(user_id, transaction_id)
    row = {
        "dispute_id": key,
        "transaction_id": transaction_id,
        "user_id": user_id,
        "card_action": card_action,
        "card_last_4_digits": card_last_4_digits,
        "full_name": full_name,
        "phone": phone,
        "email": email,
        "address": address,
        "contacted_merchant": contacted_merchant,
        "purchase_date": purchase_date,
        "issue_noticed_date": issue_noticed_date,
        "dispute_reason": dispute_reason,
        "resolution_requested": resolution_requested,
        "partial_refund_amount": partial_refund_amount,
        "eligible_for_provisional_credit": eligible_for_provisional_credit,
        "provisional_credit_given": eligible_for_provisional_credit,
        "submitted_at": TODAY,
        "status": "SUBMITTED",
    }
    require(db.insert("transaction_disputes", row), _ALREADY_FILED)
    lines = [
        f"Dispute ID: {key}",
        f"Transaction: {transaction_id}",
        f"Reason: {titled(dispute_reason)}",
        f"Resolution Requested: {titled(resolution_requested)}",
    ]
    if partial_refund_amount:
        lines.append(f"Partial Refund Amount: ${partial_refund_amount:.2f}")
    lines.append(
        "Provisional Credit: ELIGIBLE - Credit will be applied within 2 business days."
        if eligible_for_provisional_credit
        else "Provisional Credit: Not eligible at this time."
    )
    return executed(
        "Credit card transaction dispute filed successfully. A case has been opened and will be "
        "reviewed within 10 business days.",
        "file_credit_card_transaction_dispute_4829",
        "\n".join(lines),
    )


@write
def file_debit_card_transaction_dispute_6281(
    db: Bank,
    transaction_id: str,
    account_id: str,
    card_id: str,
    user_id: str,
    dispute_category: str,
    transaction_date: str,
    discovery_date: str,
    disputed_amount: float,
    transaction_type: str,
    card_in_possession: bool,
    pin_compromised: str,
    contacted_merchant: bool,
    police_report_filed: bool,
    written_statement_provided: bool,
    provisional_credit_eligible: bool,
    customer_max_liability_amount: float,
    card_action: str,
) -> str:
    given(transaction_id, account_id, card_id, user_id, dispute_category, transaction_date)
    given(discovery_date, disputed_amount, transaction_type, pin_compromised, card_action)
    require(customer_max_liability_amount is not None, "customer_max_liability_amount is required.")
    facts = card_in_possession, contacted_merchant, police_report_filed, written_statement_provided
    require(
        None not in facts,
        "card_in_possession, contacted_merchant, police_report_filed, and "
        "written_statement_provided are required boolean fields.",
    )
    one_of("dispute_category", dispute_category, DEBIT_CATEGORIES)
    one_of("transaction_type", transaction_type, TRANSACTION_TYPES)
    one_of("pin_compromised", pin_compromised, ("yes_shared", "yes_observed", "no", "unknown"))
    one_of("card_action", card_action, DEBIT_CARD_ACTIONS)
    require_positive(disputed_amount, "disputed_amount must be a positive number.")
    key = dispute_id(user_id, transaction_id)
    is_fraud, was_shared = dispute_category in FRAUD_CATEGORIES, pin_compromised == "yes_shared"
    row = {
        "dispute_id": key,
        "transaction_id": transaction_id,
        "account_id": account_id,
        "card_id": card_id,
        "user_id": user_id,
        "dispute_category": dispute_category,
        "transaction_date": transaction_date,
        "discovery_date": discovery_date,
        "disputed_amount": disputed_amount,
        "transaction_type": transaction_type,
        "card_in_possession": card_in_possession,
        "pin_compromised": pin_compromised,
        "contacted_merchant": contacted_merchant,
        "police_report_filed": police_report_filed,
        "written_statement_provided": written_statement_provided,
        "provisional_credit_eligible": provisional_credit_eligible,
        "provisional_credit_issued": provisional_credit_eligible,
        "provisional_credit_amount": disputed_amount if provisional_credit_eligible else None,
        "customer_max_liability_amount": customer_max_liability_amount,
        "card_action": card_action,
        "is_fraud_category": is_fraud,
        "pin_shared_voluntarily": was_shared,
        "submitted_at": TODAY,
        "status": "OPEN",
    }
    require(db.insert("debit_card_disputes", row), _ALREADY_FILED)
    credit = (
        f"ISSUED - ${disputed_amount:.2f} credited within 10 business days per Regulation E."
        if provisional_credit_eligible
        else "Not eligible - see Debit Card Provisional Credit Guidelines for details."
    )
    reply = (
        f"Dispute ID: {key}\nTransaction: {transaction_id}\nAccount: {account_id}\n"
        f"Category: {titled(dispute_category)}\nDisputed Amount: ${disputed_amount:.2f}\n"
        f"Card Action: {titled(card_action)}\nProvisional Credit: {credit}"
    )
    if was_shared:
        reply += (
            "\nWARNING: Customer indicated PIN was shared voluntarily. "
            "This may affect liability determination."
        )
    if is_fraud and not police_report_filed and disputed_amount > 500:
        reply += (
            "\nRECOMMENDATION: For fraud disputes over $500, filing a police report is recommended."
        )
    return reply
