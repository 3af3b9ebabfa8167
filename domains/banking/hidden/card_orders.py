"""Ordering a debit card."""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.checks import all_given, as_float, bank_account, one_of, require
from seatau_harness.domains.banking.values import TODAY, decimal_digits, hashed
from seatau_harness.domains.tool import write

DELIVERY_DAYS = {"STANDARD": "7-10", "EXPEDITED": "3-5", "RUSH": "1-2"}
# The reason for closing the old card, and the new card's `issue_reason`.
REPLACED_FOR = {"lost": "lost", "stolen": "stolen", "fraud": "fraud", "fraud_suspected": "fraud"}


@write
def order_debit_card_5739(
    db: Bank,
    account_id: str,
    user_id: str,
    delivery_option: str,
    delivery_fee: float,
    card_design: str,
    design_fee: float,
    shipping_address: str,
    excess_replacement_fee: float | None = None,
) -> str:
    if delivery_fee is not None:
        delivery_fee = as_float(delivery_fee, "delivery_fee must be a number.")
    if design_fee is not None:
        design_fee = as_float(design_fee, "design_fee must be a number.")
    excess_fee = _number_or_zero(excess_replacement_fee or 0)
    all_given(
        account_id=account_id,
        user_id=user_id,
        delivery_option=delivery_option,
        delivery_fee=delivery_fee is not None,
        card_design=card_design,
        design_fee=design_fee is not None,
        shipping_address=shipping_address,
    )
    one_of("delivery_option", option := delivery_option.upper(), DELIVERY_DAYS)
    one_of("card_design", design := card_design.upper(), ("CLASSIC", "PREMIUM", "CUSTOM"))
    total = delivery_fee + design_fee + excess_fee
    balance = _balance_if_eligible(db, account_id, user_id, total)

    order_id = "dcord_" + hashed(12, f"debit_card_order:{account_id}:{user_id}:{option}")
    delivery = f"{DELIVERY_DAYS[option]} business days"
    order = {
        "order_id": order_id,
        "account_id": account_id,
        "user_id": user_id,
        "delivery_option": option,
        "card_design": design,
        "shipping_address": shipping_address,
        "delivery_fee": delivery_fee,
        "design_fee": design_fee,
        "excess_replacement_fee": excess_fee,
        "total_fee": total,
        "order_date": TODAY,
        "expected_delivery": delivery,
        "status": "PENDING",
    }
    require(
        db.insert("debit_card_orders", order),
        "Failed to create debit card order. Order may already exist.",
    )
    fees = _charge(db, order, balance) if total > 0 else "$0 (No additional charges)"
    card_id = _issue(db, account_id, user_id, design)
    return (
        f"Debit Card Order Confirmed\nOrder ID: {order_id}\nCard ID: {card_id}\n"
        f"Linked Account: {account_id}\nDelivery Option: {option}\nCard Design: {design}\n"
        f"Shipping Address: {shipping_address}\nExpected Delivery: {delivery}\n\n"
        f"{db.texts['debit_ordered']}\nTotal Fees: {fees}"
    )


def _number_or_zero(value: float | str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return 0


def _balance_if_eligible(db: Bank, account_id: str, user_id: str, fees: float) -> float:
    account = bank_account(db, account_id)
    kind, status = account.get("class"), account.get("status")
    require(
        kind == "checking",
        "Debit cards can only be ordered for checking accounts. "
        f"Account '{account_id}' is a {kind} account.",
    )
    require(status == "OPEN", f"Account must be OPEN. Account '{account_id}' has status: {status}")
    require(
        account.get("user_id") == user_id,
        f"Account '{account_id}' does not belong to user '{user_id}'.",
    )
    # As in the benchmark, a balance that was stored with a `$` counts as nothing.
    balance = _number_or_zero(str(account.get("current_holdings")).replace(",", ""))
    current = f"Current balance: ${balance:.2f}"
    require(balance >= 25, f"Account must have a minimum balance of $25. {current}")
    orders = db.rows("debit_card_orders", "account_id", account_id)
    require(
        all(order.get("status") != "PENDING" for order in orders),
        f"There is already a pending debit card order for account '{account_id}'.",
    )
    cards = db.rows("debit_cards", "account_id", account_id)
    require(
        all(card.get("status") != "ACTIVE" for card in cards),
        f"Account '{account_id}' already has an active debit card. "
        "Maximum 1 active card per checking account.",
    )
    require(balance >= fees, f"Insufficient funds for fees. Total fees: ${fees:.2f}. {current}")
    return balance


def _charge(db: Bank, order: Json, balance: float) -> str:
    """Take the order's fees from its account, and say so."""
    account_id, total = order["account_id"], order["total_fee"]
    fees = (
        ("Delivery", order["delivery_fee"], ""),
        ("Design", order["design_fee"], ""),
        ("Excess Replacement", order["excess_replacement_fee"], ".0f"),
    )

    def itemised(mark: str) -> str:
        return ", ".join(f"{name}{mark} ${fee:{form}}" for name, fee, form in fees if fee > 0)

    db.change("accounts", account_id, current_holdings=f"{balance - total:.2f}")
    row = {
        "transaction_id": f"btxn_dcfee_{order['order_id'][-8:]}",
        "account_id": account_id,
        "date": TODAY,
        "description": f"DEBIT CARD ORDER FEE - {itemised('')}",
        "amount": -total,
        "type": "debit_card_fee",
        "status": "posted",
    }
    db.insert("bank_account_transaction_history", row)
    return (
        f"${total:.2f} ({itemised(':')}) - CHARGED to account {account_id}\n"
        f"New Account Balance: ${balance - total:.2f}"
    )


def _issue(db: Bank, account_id: str, user_id: str, design: str) -> str:
    cards = db.rows("debit_cards", "account_id", account_id)
    closed: Json = next((card for card in cards if card.get("status") == "CLOSED"), {})
    reason = REPLACED_FOR.get(closed.get("closure_reason", ""), "first_card")
    card_id = "dbc_" + hashed(12, f"debit_card:{account_id}:{user_id}:{TODAY}")
    row = {
        "card_id": card_id,
        "account_id": account_id,
        "user_id": user_id,
        "cardholder_name": db["users"].get(user_id, {}).get("name", "CARDHOLDER").upper(),
        "last_4_digits": decimal_digits(4, hashed(8, f"card_details:{card_id}:last4")),
        "cvv": decimal_digits(3, hashed(6, f"card_details:{card_id}:cvv")),
        "status": "PENDING",
        "issue_date": TODAY,
        "expiration_date": "11/30/2029",
        "card_design": design,
        "issue_reason": reason if cards else "new_account",
    }
    db.insert("debit_cards", row)
    return card_id
