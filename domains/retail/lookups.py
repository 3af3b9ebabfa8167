"""The shop's read tools."""

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.state import Database
from seatau_harness.domains.tool import ToolError, lookup, read


@read
def find_user_id_by_name_zip(db: Database, first_name: str, last_name: str, zip: str) -> str:
    for user_id in db["users"].find(_first_name, first_name.lower()):
        user = db["users"][user_id]
        if user["name"]["last_name"].lower() == last_name.lower() and user["address"]["zip"] == zip:
            return str(user_id)
    raise ToolError("User not found")


@read
def find_user_id_by_email(db: Database, email: str) -> str:
    if user_ids := db["users"].find(_email, email.lower()):
        return str(user_ids[0])
    raise ToolError("User not found")


@read
def get_order_details(db: Database, order_id: str) -> Json:
    return lookup(db["orders"], order_id, "Order not found")


@read
def get_product_details(db: Database, product_id: str) -> Json:
    return lookup(db["products"], product_id, "Product not found")


@read
def get_item_details(db: Database, item_id: str) -> Json:
    owners = (p["variants"] for p in db["products"].values() if item_id in p["variants"])
    return lookup(next(owners, {}), item_id, "Item not found")


@read
def get_user_details(db: Database, user_id: str) -> Json:
    return lookup(db["users"], user_id, "User not found")


@read
def list_all_product_types(db: Database) -> Json:
    ids = {product["name"]: product["product_id"] for product in db["products"].values()}
    return dict(sorted(ids.items()))


def _first_name(user: Json) -> str:
    return str(user["name"]["first_name"]).lower()


def _email(user: Json) -> str:
    return str(user["email"]).lower()
