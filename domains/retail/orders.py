"""The shop's write tools.

The order of checks, their wording and the floating-point steps are the benchmark's: amounts reach
the expected state unrounded, so even the order of a sum counts.
"""

from typing import NamedTuple

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.retail.records import UserAddress
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import ToolError, build, lookup, write

CANCEL_REASONS = frozenset({"no longer needed", "ordered by mistake"})
PENDING = ("pending", "pending (item modified)")
NOT_PENDING = "Non-pending order cannot be modified"


class Swap(NamedTuple):
    item_id: str
    new_item_id: str
    variant: Json  # whose price and options the item gets


@write
def cancel_pending_order(db: Database, order_id: str, reason: str) -> Json:
    order = _order(db, order_id, ("pending",), "Non-pending order cannot be cancelled")
    if reason not in CANCEL_REASONS:
        raise ToolError("Invalid reason")
    refunds = []
    for entry in order["payment_history"]:  # earlier refunds are refunded too
        refunds.append(_entry("refund", entry["amount"], entry["payment_method_id"]))
        _credit(db, order, entry["payment_method_id"], entry["amount"])
    order["payment_history"] += refunds
    order.update(status="cancelled", cancel_reason=reason)
    return order


@write
def exchange_delivered_order_items(
    db: Database,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> Json:
    order = _order(db, order_id, ("delivered",), "Non-delivered order cannot be exchanged")
    _check_held(order, item_ids, "Number of {} not found.")
    if len(item_ids) != len(new_item_ids):
        raise ToolError("The number of items to be exchanged should match.")
    difference: float = 0  # an exchange of nothing stores the integer
    for item_id, new_item_id in zip(item_ids, new_item_ids, strict=True):
        item = _item(order, item_id)
        difference += _replacement(db, item, new_item_id)["price"] - item["price"]
    difference = round(difference, 2)
    if not _covers(_method(db, order, payment_method_id), difference):
        raise ToolError("Insufficient gift card balance to pay for the price difference")
    order.update(
        status="exchange requested",
        exchange_items=sorted(item_ids),
        exchange_new_items=sorted(new_item_ids),
        exchange_payment_method_id=payment_method_id,
        exchange_price_difference=difference,
    )
    return order


@write
def modify_pending_order_address(
    db: Database,
    order_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Json:
    order = _order(db, order_id, PENDING, NOT_PENDING)
    order["address"] = _address(address1, address2, city, country, state, zip)
    return order


@write
def modify_pending_order_items(
    db: Database,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> Json:
    return swapped(*paid_swaps(db, order_id, item_ids, new_item_ids, payment_method_id))


def paid_swaps(
    db: Database,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> tuple[Json, list[Swap]]:
    """Check a change of items and settle its price. Returns the order, and what to swap in it."""
    order = _order(db, order_id, ("pending",), NOT_PENDING)
    _check_held(order, item_ids, "{} not found")
    if len(item_ids) != len(new_item_ids):
        raise ToolError("The number of items to be exchanged should match")
    difference, swaps = 0.0, []
    for item_id, new_item_id in zip(item_ids, new_item_ids, strict=True):
        if item_id == new_item_id:
            raise ToolError("The new item id should be different from the old item id")
        item = _item(order, item_id)
        variant = _replacement(db, item, new_item_id)
        difference += variant["price"] - item["price"]
        swaps.append(Swap(item_id, new_item_id, variant))
    if not _covers(_method(db, order, payment_method_id), difference):
        raise ToolError("Insufficient gift card balance to pay for the new item")
    kind = "payment" if difference > 0 else "refund"
    order["payment_history"].append(_entry(kind, abs(difference), payment_method_id))
    _credit(db, order, payment_method_id, -difference)
    return order, swaps


def swapped(order: Json, swaps: list[Swap]) -> Json:
    for item_id, new_item_id, variant in swaps:  # a later swap may hit an item just swapped
        item = _item(order, item_id)
        item.update(item_id=new_item_id, price=variant["price"], options=variant["options"])
    order["status"] = "pending (item modified)"
    return order


@write
def modify_pending_order_payment(db: Database, order_id: str, payment_method_id: str) -> Json:
    order = _order(db, order_id, PENDING, NOT_PENDING)
    method = _method(db, order, payment_method_id)
    history = order["payment_history"]
    if len(history) != 1 or history[0]["transaction_type"] != "payment":
        raise ToolError("There should be exactly one payment for a pending order")
    amount, old_method_id = history[0]["amount"], history[0]["payment_method_id"]
    if old_method_id == payment_method_id:
        raise ToolError("The new payment method should be different from the current one")
    if not _covers(method, amount):
        raise ToolError("Insufficient gift card balance to pay for the order")
    history.append(_entry("payment", amount, payment_method_id))
    history.append(_entry("refund", amount, old_method_id))
    _credit(db, order, payment_method_id, -amount)
    _credit(db, order, old_method_id, amount)
    return order


@write
def modify_user_address(
    db: Database,
    user_id: str,
    address1: str,
    address2: str,
    city: str,
    state: str,
    country: str,
    zip: str,
) -> Json:
    lookup(db["users"], user_id, "User not found")
    user: Json = db["users"].edit(user_id)
    user["address"] = _address(address1, address2, city, country, state, zip)
    return user


@write
def return_delivered_order_items(
    db: Database, order_id: str, item_ids: list[str], payment_method_id: str
) -> Json:
    order = _order(db, order_id, ("delivered",), "Non-delivered order cannot be returned")
    if (
        _method(db, order, payment_method_id)["source"] != "gift_card"
        and payment_method_id != order["payment_history"][0]["payment_method_id"]
    ):
        raise ToolError("Payment method should be the original payment method")
    _check_held(order, item_ids, "Some item not found")
    order.update(
        status="return requested",
        return_items=sorted(item_ids),
        return_payment_method_id=payment_method_id,
    )
    return order


def _order(db: Database, order_id: str, statuses: tuple[str, ...], refusal: str) -> Json:
    """The order, ready to be changed, if it has one of these statuses."""
    if lookup(db["orders"], order_id, "Order not found")["status"] not in statuses:
        raise ToolError(refusal)
    order: Json = db["orders"].edit(order_id)
    return order


def _check_held(order: Json, item_ids: list[str], refusal: str) -> None:
    held = [item["item_id"] for item in order["items"]]
    for item_id in item_ids:
        if item_ids.count(item_id) > held.count(item_id):
            raise ToolError(refusal.format(item_id))


def _item(order: Json, item_id: str) -> Json:
    items: list[Json] = order["items"]
    return next(item for item in items if item["item_id"] == item_id)


def _replacement(db: Database, item: Json, new_item_id: str) -> Json:
    product = lookup(db["products"], item["product_id"], "Product not found")
    variant = lookup(product["variants"], new_item_id, "Variant not found")
    if not variant["available"]:
        raise ToolError(f"New item {new_item_id} not found or available")
    return variant


def _method(db: Database, order: Json, method_id: str) -> Json:
    user = lookup(db["users"], order["user_id"], "User not found")
    return lookup(user["payment_methods"], method_id, "Payment method not found")


def _covers(method: Json, amount: float) -> bool:
    return bool(method["source"] != "gift_card" or method["balance"] >= amount)


def _credit(db: Database, order: Json, method_id: str, amount: float) -> None:
    """Only gift cards have a balance."""
    if _method(db, order, method_id)["source"] == "gift_card":
        card = db["users"].edit(order["user_id"], "payment_methods", method_id)
        card["balance"] = round(card["balance"] + amount, 2)


def _entry(kind: str, amount: float, method_id: str) -> Json:
    return {"transaction_type": kind, "amount": amount, "payment_method_id": method_id}


def _address(*fields: str) -> Json:
    return build(UserAddress, dict(zip(UserAddress.__annotations__, fields, strict=True)))
