"""The name of a cell: one scenario, domain and language or tool mix."""

from typing import NamedTuple


class CellId(NamedTuple):
    scenario: str
    domain: str
    language: str
    tool_mix: str | None = None

    @property
    def variant(self) -> str:
        """The tool mix if there is one, and otherwise the language."""
        return self.tool_mix or self.language

    @property
    def is_baseline(self) -> bool:
        return self.scenario == "english" and self.variant == "en"

    def __str__(self) -> str:
        return f"{self.scenario}/{self.domain}/{self.variant}"
