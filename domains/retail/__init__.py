"""An online shop: orders to cancel, change, return or exchange."""

from dataclasses import replace

from seatau_harness.domains.common import calculate, transfer_to_human_agents
from seatau_harness.domains.domain import Domain, Toolkit
from seatau_harness.domains.retail import lookups, orders
from seatau_harness.domains.retail.records import Shop
from seatau_harness.domains.retail.upstream import as_upstream

_RETAIL = Domain(
    "retail",
    Toolkit(
        "RetailTools",
        schema=Shop,
        tools=(
            calculate,
            orders.cancel_pending_order,
            orders.exchange_delivered_order_items,
            lookups.find_user_id_by_name_zip,
            lookups.find_user_id_by_email,
            lookups.get_order_details,
            lookups.get_product_details,
            lookups.get_item_details,
            lookups.get_user_details,
            lookups.list_all_product_types,
            orders.modify_pending_order_address,
            orders.modify_pending_order_items,
            orders.modify_pending_order_payment,
            orders.modify_user_address,
            orders.return_delivered_order_items,
            transfer_to_human_agents,
        ),
    ),
)

RETAIL = replace(_RETAIL, editions={"tau2": as_upstream(_RETAIL)})
