"""The oddities that scores depend on. Recordings of the reference cover the ordinary cases."""

import pytest

from support.worlds import use, world_of

ORDER, USER, CARD, GIFT = "#S310219", "dewi_kusuma_508", "credit_card_63801", "gift_card_63802"


@pytest.fixture
def shop(starter):
    return world_of(starter, "retail")


def balance(shop):
    return use(shop, "get_user_details", user_id=USER)["payment_methods"][GIFT]["balance"]


def test_cancelling_refunds_earlier_refunds_too(shop):
    use(shop, "modify_pending_order_payment", order_id=ORDER, payment_method_id=GIFT)
    assert balance(shop) == 64.0
    order = use(shop, "cancel_pending_order", order_id=ORDER, reason="no longer needed")
    assert [entry["payment_method_id"] for entry in order["payment_history"]] == [
        CARD,
        GIFT,
        CARD,
    ] * 2
    assert balance(shop) == 120.0


def test_a_refused_call_changes_nothing(shop):
    start = shop.fork()
    assert (
        use(shop, "cancel_pending_order", order_id=ORDER, reason="late") == "Error: Invalid reason"
    )
    assert not shop.differences(start)


def test_empty_lists_succeed_with_an_integer_or_a_float_zero(shop):
    nothing = {"item_ids": [], "new_item_ids": []}
    changed = use(
        shop, "modify_pending_order_items", order_id=ORDER, payment_method_id=CARD, **nothing
    )
    assert repr(changed["payment_history"][-1]["amount"]) == "0.0"
    exchanged = use(
        shop,
        "exchange_delivered_order_items",
        order_id="#S310203",
        payment_method_id=GIFT,
        **nothing,
    )
    assert repr(exchanged["exchange_price_difference"]) == "0"


def test_a_later_swap_hits_the_item_that_an_earlier_one_changed(shop):
    orders = shop.state["assistant"]["orders"]
    item = {"name": "Rice Cooker", "product_id": "52010", "price": 50.1, "options": {}}
    orders.edit(ORDER)["items"] = [item | {"item_id": "5201001"}, item | {"item_id": "5201002"}]
    order = use(
        shop,
        "modify_pending_order_items",
        order_id=ORDER,
        item_ids=["5201001", "5201002"],
        new_item_ids=["5201002", "5201004"],
        payment_method_id=CARD,
    )
    assert [item["item_id"] for item in order["items"]] == ["5201004", "5201002"]
    assert order["payment_history"][-1]["amount"] == (54.0 - 50.1) + (88.0 - 50.1)


def test_a_search_sees_the_episodes_own_new_address(shop):
    address = dict.fromkeys(("address1", "address2", "city", "state", "country", "zip"), "9")
    other = shop.fork()
    assert use(shop, "modify_user_address", user_id=USER, **address | {"zip": 9}).startswith(
        "Error"
    )
    use(shop, "modify_user_address", user_id=USER, **address)
    query = {"first_name": "DEWI", "last_name": "kusuma", "zip": "9"}
    assert use(shop, "find_user_id_by_name_zip", **query) == USER
    assert use(other, "find_user_id_by_name_zip", **query) == "Error: User not found"
