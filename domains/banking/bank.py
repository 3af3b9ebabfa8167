"""The one database of agent and user, with what a conversation keeps beside it."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator
from typing_extensions import TypeAliasType, TypedDict

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.records import shared
from seatau_harness.domains.state import Database, JointDatabase, merged
from seatau_harness.domains.tasks import Task
from seatau_harness.domains.tool import build

TABLES = (
    "users", "accounts", "debit_cards", "referrals", "credit_card_applications",
    "verification_history", "credit_card_transaction_history", "cash_back_disputes",
    "bank_account_transaction_history", "credit_card_accounts", "transaction_disputes",
    "credit_card_orders", "debit_card_orders", "credit_card_closure_reasons",
    "credit_card_account_flags", "credit_limit_increase_requests", "payment_history",
    "user_discoverable_tools", "user_discoverable_tool_calls", "agent_discoverable_tools",
    "task_config", "human_transfer_requests", "debit_card_disputes",
)  # fmt: skip


class _Table(TypedDict, total=False):
    data: dict[str, Json]


def _rows_by_table(tables: dict[str, _Table]) -> Json:
    """A table's notes are left out: no tool reads or changes them."""
    if unknown := tables.keys() - TABLES:
        raise ValueError(f"there is no table {min(unknown)!r}")
    return {name: tables.get(name, {}).get("data", {}) for name in TABLES}


BankFile = TypeAliasType("BankFile", Annotated[dict[str, _Table], AfterValidator(_rows_by_table)])


class Bank(JointDatabase):
    unlocked: frozenset[str] = frozenset()
    # A call to a hidden read is stored only if the task expects it, so that extra ones are free.
    expected_tools: tuple[Any, ...] = ()

    def __init__(
        self, texts: Mapping[str, str], docstrings: Mapping[str, str], tables: Database
    ) -> None:
        """`texts` are the long fixed passages of replies, by key."""
        super().__init__(tables)
        self.texts, self.docstrings = texts, docstrings

    def begin(self, task: Task) -> None:
        self.expected_tools = tuple(
            action.arguments.get("agent_tool_name")
            for action in task.actions
            if action.name == "call_discoverable_agent_tool"
        )
        data = task.initial_state and task.initial_state.initialization_data
        for update in filter(None, (data.agent_data, data.user_data) if data else ()):
            for name, rows in build(BankFile, update).items():
                for key, row in rows.items():
                    self[name][key] = shared(merged(self[name].get(key), row))

    def insert(self, table: str, row: Json, key: str | None = None) -> bool:
        """Store the row under `key`, or else under its first field. False if that is taken."""
        key = next(iter(row.values())) if key is None else key
        if key in self[table]:
            return False
        self[table][key] = row
        return True

    def rows(self, table: str, field: str, value: Any) -> list[Json]:
        return [self[table][key] for key in self[table].find(field, value)]

    def change(self, table: str, key: str, /, **fields: Any) -> None:
        self[table].edit(key).update(fields)
