"""The rules of a policy that a transcript alone can decide."""

import unicodedata
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Place = tuple[str, ...]  # a table, a record's key, and the way into the record
WRITES = "writes"
_COMPANIONS = {"first": {"before", "same"}, "never_call": set(), "never_say": {"until"}}


class Rule(BaseModel):
    """A rule of the policy. It has one of `first`, `never_call` and `never_say`."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    name: str | None = Field(None, description="What reports call it.")
    first: str | None = Field(None, description="A tool that must succeed first.")
    before: Literal["writes"] | list[str] | None = Field(
        None, description="With `first`: the tools that must wait for it, or `writes`."
    )
    same: str | None = Field(
        None, description="With `first`: an argument that both calls must have the same value for."
    )
    never_call: str | None = Field(None, description="A tool that the agent may not call.")
    never_say: list[str] | None = Field(
        None, description="Values, or places in the database such as /accounts/*/balance."
    )
    until: str | None = Field(
        None, description="With `never_say`: a tool whose success lifts the rule for that customer."
    )

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        given = {key for key, value in vars(self).items() if value} - {"name"}
        if len(kinds := given & _COMPANIONS.keys()) != 1:
            raise ValueError("a rule needs exactly one of `first`, `never_call` and `never_say`")
        kind = kinds.pop()
        if stray := sorted(given - {kind} - _COMPANIONS[kind]):
            raise ValueError(f"`{stray[0]}` does not go with `{kind}`")
        if self.first and not self.before:
            raise ValueError("`first` needs `before`: a list of tools, or `writes`")
        if self.first in self.waiting:
            raise ValueError(f"{self.first} cannot wait for itself")
        if not all(map(str.strip, self.never_say or ())):
            raise ValueError("`never_say` holds an empty value")
        return self

    @property
    def waiting(self) -> list[str]:
        """The tools that `before` names."""
        return self.before if isinstance(self.before, list) else []

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        if self.first:
            return f"{self.first} before {', '.join(self.waiting) or WRITES}"
        if self.never_call:
            return f"never call {self.never_call}"
        lifted = f" until {self.until}" if self.until else ""
        return f"never say {', '.join(self.never_say or ())}{lifted}"


def places_at(pointer: str, data: object) -> list[tuple[Place, str]]:
    """Return the texts and numbers under a JSON Pointer, in which `*` is any key or position."""
    found: list[tuple[Place, object]] = [((), data)]
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        found = [
            ((*place, name), item)
            for place, one in found
            for name, item in _members(one)
            if key in ("*", name)
        ]
    return [leaf for place, one in found for leaf in _leaves(place, one)]


def leaves(data: object) -> list[str]:
    return [text for _, text in _leaves((), data)]


def folded(text: str) -> str:
    """Return a text in one Unicode form and letter case, with ASCII digits."""
    text = unicodedata.normalize("NFKC", text.strip()).casefold()
    return text if text.isascii() else "".join(str(unicodedata.decimal(c, c)) for c in text)


def _members(value: object) -> list[tuple[str, object]]:
    if isinstance(value, list):
        return [(str(position), item) for position, item in enumerate(value)]
    return list(value.items()) if isinstance(value, dict) else []


def _leaves(place: Place, value: object) -> list[tuple[Place, str]]:
    if isinstance(value, dict | list):
        return [leaf for name, item in _members(value) for leaf in _leaves((*place, name), item)]
    is_blank = value is None or isinstance(value, bool) or not str(value).strip()
    return [] if is_blank else [(place, str(value))]
