"""Retail as tau2-bench 1.0.1 has it, with the one fault that SEATauBench mended."""

from dataclasses import replace

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.retail import orders
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import write


def as_upstream(domain: Domain) -> Domain:
    mended = orders.modify_pending_order_items
    tools = [modify_pending_order_items if tool is mended else tool for tool in domain.agent.tools]
    return replace(domain, agent=replace(domain.agent, tools=tools))


@write
def modify_pending_order_items(
    db: Database,
    order_id: str,
    item_ids: list[str],
    new_item_ids: list[str],
    payment_method_id: str,
) -> Json:
    """The charge is right, but every changed item gets the last new item's price and options."""
    order, swaps = orders.paid_swaps(db, order_id, item_ids, new_item_ids, payment_method_id)
    return orders.swapped(order, [swap._replace(variant=swaps[-1].variant) for swap in swaps])
