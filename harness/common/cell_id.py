"""The name of a cell: one scenario, domain and language or tool mix."""

from typing import NamedTuple


class CellId(NamedTuple):
    scenario: str
    domain: str
    language: str
    tool_mix: str | None = None

    def __str__(self) -> str:
        return f"{self.scenario}/{self.domain}/{self.tool_mix or self.language}"
