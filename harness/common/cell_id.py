"""The name of a cell: one scenario, domain and language or tool mix."""

from typing import NamedTuple

# The scenario in which nothing is translated, for a domain that is not written in English.
SOURCE = "source"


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
        """Whether this is the domain as it was written, which its gaps are measured against."""
        return self.scenario == SOURCE or (self.scenario == "english" and self.variant == "en")

    def __str__(self) -> str:
        return f"{self.scenario}/{self.domain}/{self.variant}"
