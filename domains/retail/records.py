"""The shop's records. Fields are in the order in which replies print them."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

Unset = Field(default=None)


class ProductVariant(TypedDict):
    item_id: str
    options: dict[str, str]
    available: bool
    price: float


class Product(TypedDict):
    name: str
    product_id: str
    variants: dict[str, ProductVariant]


class UserName(TypedDict):
    first_name: str
    last_name: str


class UserAddress(TypedDict):
    address1: str
    address2: str
    city: str
    country: str
    state: str
    zip: str


class RetailCreditCard(TypedDict):
    source: Literal["credit_card"]
    id: str
    brand: str
    last_four: str


class GiftCard(TypedDict):
    source: Literal["gift_card"]
    id: str
    balance: float


class Paypal(TypedDict):
    source: Literal["paypal"]
    id: str


PaymentMethod = Annotated[RetailCreditCard | GiftCard | Paypal, Field(discriminator="source")]


class RetailUser(TypedDict):
    user_id: str
    name: UserName
    address: UserAddress
    email: str
    payment_methods: dict[str, PaymentMethod]
    orders: list[str]


class OrderItem(TypedDict):
    name: str
    product_id: str
    item_id: str
    price: float
    options: dict[str, str]


class Fulfillment(TypedDict):
    tracking_id: list[str]
    item_ids: list[str]


class OrderPayment(TypedDict):
    transaction_type: Literal["payment", "refund"]
    amount: float
    payment_method_id: str


class Order(TypedDict):
    order_id: str
    user_id: str
    address: UserAddress
    items: list[OrderItem]
    status: Literal[
        "processed",
        "pending",
        "pending (item modified)",
        "delivered",
        "cancelled",
        "exchange requested",
        "return requested",
    ]
    fulfillments: list[Fulfillment]
    payment_history: list[OrderPayment]
    cancel_reason: Annotated[str | None, Unset]
    exchange_items: Annotated[list[str] | None, Unset]
    exchange_new_items: Annotated[list[str] | None, Unset]
    exchange_payment_method_id: Annotated[str | None, Unset]
    exchange_price_difference: Annotated[float | None, Unset]
    return_items: Annotated[list[str] | None, Unset]
    return_payment_method_id: Annotated[str | None, Unset]


@with_config(ConfigDict(extra="forbid"))
class Shop(TypedDict):
    products: dict[str, Product]
    users: dict[str, RetailUser]
    orders: dict[str, Order]
