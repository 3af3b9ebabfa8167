"""What speech costs: by the character that is spoken, or by the second of audio."""

import math
from typing import NamedTuple, Self

from seatau_harness.common.jsontext import Json


class SpeechRate(NamedTuple):
    """Dollars."""

    character: float = 0.0
    second: float = 0.0

    @classmethod
    def listed(cls, facts: Json) -> Self | None:
        """From a model's entry in LiteLLM's table, which may give one price under two names."""
        second = max(facts.get(f"{side}_cost_per_second") or 0 for side in ("input", "output"))
        character = facts.get("input_cost_per_character") or 0
        return cls(character, second) if character or second else None

    def cost(self, characters: float, seconds: float) -> float:
        return self.character * characters + self.second * math.ceil(seconds)
