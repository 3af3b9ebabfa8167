"""The tools that no request offers. Documents name them, and `discovery` reaches them."""

from types import ModuleType

from seatau_harness.domains.banking.hidden import (
    accounts,
    card_activation,
    card_orders,
    credit_cards,
    credit_limits,
    customer,
    debit_cards,
    debit_limits,
    disputes,
    histories,
    money,
    transfers,
)
from seatau_harness.domains.tool import Tool


def _tools_of(*modules: ModuleType) -> dict[str, Tool]:
    members = (member for module in modules for member in vars(module).values())
    return {tool.name: tool for tool in members if isinstance(tool, Tool)}


AGENT_TOOLS = _tools_of(
    *(accounts, card_activation, card_orders, credit_cards, credit_limits, debit_cards),
    *(debit_limits, disputes, histories, money, transfers),
)
USER_TOOLS = _tools_of(customer)
