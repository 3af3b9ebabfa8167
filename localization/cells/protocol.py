"""The two protocols. `reference` keeps the benchmark's confounds; `repaired` removes them.

Each repair is one switch, so that its effect can be measured alone.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from seatau_harness.common.errors import unknown
from seatau_harness.common.names import normalised

PROTOCOLS = ("reference", "repaired")
REPAIRS = {
    "documented_values": "Values that translated tool docs offer are mapped back to English",
    "utf8_replies": "Tool replies hold real characters, not \\uXXXX escapes",
    "error_reasons": "A failed call's reply keeps the reason",
    "user_tools": "The user's tools are described in the same language as the agent's",
    "same_advice": "The agent gets the language instruction's advice in every scenario",
    "canonical_actions": "Action checks compare arguments after they are mapped back",
    "locale_numbers": "A number to be communicated matches in any locale's spelling",
    "unscored_greeting": "The scripted greeting is left out of language correctness",
    "strip_reasoning": "Reasoning that a server leaves in a message, as in <think>, is taken out",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Repairs:
    documented_values: bool = False
    utf8_replies: bool = False
    error_reasons: bool = False
    user_tools: bool = False
    same_advice: bool = False
    canonical_actions: bool = False
    locale_numbers: bool = False
    unscored_greeting: bool = False
    strip_reasoning: bool = False

    @classmethod
    def of(cls, protocol: str, names: Iterable[str] = ()) -> Self:
        """A protocol plus single repairs. Also reads what `name` gives."""
        base, *added = (normalised(word) for word in (*protocol.split("+"), *names))
        if base not in PROTOCOLS:
            raise unknown("protocol", base, PROTOCOLS)
        for name in added:
            if name not in REPAIRS:
                raise unknown("repair", name, REPAIRS)
        return cls(**dict.fromkeys(REPAIRS if base == "repaired" else added, True))

    @property
    def name(self) -> str:
        on = [name for name in REPAIRS if getattr(self, name)]
        return "repaired" if len(on) == len(REPAIRS) else "+".join(["reference", *on])
