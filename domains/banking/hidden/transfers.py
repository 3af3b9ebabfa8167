"""Hidden tools that take nothing and change nothing."""

from seatau_harness.domains.banking.bank import Bank
from seatau_harness.domains.banking.docstrings import returns
from seatau_harness.domains.banking.values import executed
from seatau_harness.domains.tool import generic, write


@write
def example_agent_tool_0000(db: Bank) -> str:
    return "Example tool executed successfully."


@generic
def initial_transfer_to_human_agent_0218(db: Bank) -> str:
    return _acknowledged(db, "initial_transfer_to_human_agent_0218")


@generic
def initial_transfer_to_human_agent_1822(db: Bank) -> str:
    return _acknowledged(db, "initial_transfer_to_human_agent_1822")


@generic
def emergency_credit_bureau_incident_transfer_1114(db: Bank) -> str:
    return _acknowledged(db, "emergency_credit_bureau_incident_transfer_1114")


def _acknowledged(db: Bank, tool: str) -> str:
    return executed(returns(db.docstrings[tool]), tool, "Arguments: (no arguments)")
