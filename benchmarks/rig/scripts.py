"""Conversations of 30 calls, made from a pack's own records.

Each has 11 user turns, 10 agent texts, 8 reads and 1 write. There are many for each domain, about
different customers, so that no cache is warmer than it would be in a real sweep.
"""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

from rig import banking
from seatau_harness.localization.packs.pack import Pack

Call = tuple[str, dict[str, Any]]
MOST_SCRIPTS = 100
READS = 8
READS_BEFORE_LINE = (0, 2, 1, 1, 0, 1, 3, 0, 0, 0)
WRITE_BEFORE_LINE = 8
LINES = {
    "en": (
        "I would like to change something that I asked for last week, if that is still possible.",
        "I have looked that up for you, and it can be changed. Shall I go ahead with it now?",
    ),
    "th": (
        "ฉันต้องการเปลี่ยนแปลงรายการที่สั่งไว้เมื่อสัปดาห์ก่อน ถ้ายังสามารถทำได้อยู่ค่ะ",
        "ดิฉันตรวจสอบให้แล้ว รายการนี้ยังเปลี่ยนแปลงได้ ต้องการให้ดำเนินการเลยไหมคะ",
    ),
}


def scripts_for(pack: Pack, domain: str) -> list[list[Call | None]]:
    """The agent's turns: a tool call, or None for a line of text."""
    if domain == banking.DOMAIN:
        return [_turns(*case) for case in islice(banking.cases(pack), banking.SCRIPTS)]
    database = pack.parse(f"tau2/domains/{domain}/db.{'toml' if domain == 'telecom' else 'json'}")
    cases = {"retail": _retail, "airline": _airline, "telecom": _telecom}[domain](database)
    return [_turns(reads, write) for reads, write in islice(cases, MOST_SCRIPTS)]


def _turns(reads: list[Call], write: Call) -> list[Call | None]:
    supply = islice(cycle(reads), READS)
    turns: list[Call | None] = []
    for line, count in enumerate(READS_BEFORE_LINE):
        turns += [*islice(supply, count), *([write] if line == WRITE_BEFORE_LINE else []), None]
    return turns


def _retail(db: Any) -> Iterator[tuple[list[Call], Call]]:
    for order_id, order in db["orders"].items():
        if order["status"] == "pending":
            user = db["users"][order["user_id"]]
            reads: list[Call] = [
                ("find_user_id_by_name_zip", {**user["name"], "zip": user["address"]["zip"]}),
                ("get_user_details", {"user_id": user["user_id"]}),
                *(("get_order_details", {"order_id": key}) for key in user["orders"][:4]),
                *(("get_product_details", {"product_id": i["product_id"]}) for i in order["items"]),
            ]
            reason = "ordered by mistake"
            yield reads, ("cancel_pending_order", {"order_id": order_id, "reason": reason})


def _airline(db: Any) -> Iterator[tuple[list[Call], Call]]:
    for key, trip in db["reservations"].items():
        leg = trip["flights"][0]
        route = {"origin": leg["origin"], "destination": leg["destination"], "date": "2024-05-20"}
        others = db["users"][trip["user_id"]]["reservations"][:4]
        reads: list[Call] = [
            ("get_user_details", {"user_id": trip["user_id"]}),
            ("list_all_airports", {}),
            ("search_direct_flight", route),
            ("search_onestop_flight", route),
            *(("get_reservation_details", {"reservation_id": other}) for other in others),
        ]
        yield reads, ("cancel_reservation", {"reservation_id": key})


def _telecom(db: Any) -> Iterator[tuple[list[Call], Call]]:
    for customer in db["customers"]:
        for line_id in customer.get("line_ids", ()):
            line = {"customer_id": customer["customer_id"], "line_id": line_id}
            reads: list[Call] = [
                ("get_customer_by_phone", {"phone_number": customer["phone_number"]}),
                ("get_details_by_id", {"id": line_id}),
                ("get_data_usage", line),
                ("get_bills_for_customer", {"customer_id": customer["customer_id"]}),
            ]
            yield reads, ("refuel_data", line | {"gb_amount": 1.0})
