"""Who is at the other end of a conversation. Episodes of two profiles are never averaged."""

from collections.abc import Collection
from operator import attrgetter, eq
from typing import Any, NamedTuple

USUAL_STRATEGY, PLAIN, TEXT = "llm", "plain", "text"
SPEECH, DUPLEX = "speech", "duplex"  # the other channels
CHANNELS = (TEXT, SPEECH, DUPLEX)


class UserProfile(NamedTuple):
    """Its fields are columns of an episode. Beside a solo agent it has no model or strategy."""

    user_llm: str | None = None
    user_strategy: str | None = None
    persona: str = PLAIN
    channel: str = TEXT

    @classmethod
    def of(cls, row: Any) -> "UserProfile":
        """Return the profile of anything that has these columns."""
        return cls._make(_columns(row))

    @property
    def is_absent(self) -> bool:
        return self.user_strategy is None

    @property
    def order(self) -> tuple[bool, ...]:
        """A sort key that puts the benchmark's own user first, and keeps the order of the rest."""
        return tuple(value != usual for value, usual in zip(self[1:], _USUAL, strict=True))

    def likeness(self, other: "UserProfile") -> int:
        """Return how many fields the two have in common."""
        return sum(map(eq, self, other))

    def marks(self, among: Collection["UserProfile"] = ()) -> dict[str, str]:
        """Return the fields that are unusual, or that tell it from these other profiles."""
        if self.is_absent:
            return {}
        others = [one for one in among if not one.is_absent]
        usual = UserProfile(self.user_llm, *_USUAL)
        return {
            name: value
            for at, (name, value) in enumerate(zip(self._fields, self, strict=True))
            if value and any(one[at] != value for one in (usual, *others))
        }

    def title(self, among: Collection["UserProfile"] = ()) -> str:
        """Return its `marks` in words, as in "the terse react user openai/gpt-4.1", or nothing."""
        if not (marks := self.marks(among)):
            return ""
        model = marks.pop("user_llm", None)
        return " ".join(filter(None, ["the", *reversed(marks.values()), "user", model]))

    def beside(self, label: str, among: Collection["UserProfile"] = ()) -> str:
        """Return a contestant's label, with this user if it needs naming."""
        return f"{label}, with {title}" if (title := self.title(among)) else label

    def flags(self, among: Collection["UserProfile"]) -> list[str]:
        """Return the filters that choose its episodes from those of these profiles."""
        differing = (name for name in _FLAGS if len({getattr(one, name) for one in among}) > 1)
        chosen = ((_FLAGS[name], getattr(self, name)) for name in differing)
        return [word for flag, value in chosen if value for word in (flag, value)]


NO_USER = UserProfile()
_USUAL = USUAL_STRATEGY, PLAIN, TEXT
_FLAGS = {
    "user_llm": "--user-llm",
    "user_strategy": "--user",
    "persona": "--personas",
    "channel": "--channels",
}
_columns = attrgetter(*UserProfile._fields)
