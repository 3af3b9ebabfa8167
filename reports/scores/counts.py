"""What became of the episodes behind a score, and all else that has to be said beside it."""

from typing import NamedTuple

STATUSES = ("scored", "failed", "unscored", "pending")
MARKS = ("left_out", "redone", "redone_by_outcome")


class Counts(NamedTuple):
    """Counts add up, field by field. A cell table may not give them."""

    scored: int = 0
    failed: int = 0
    unscored: int = 0
    pending: int = 0
    uneven: int = 0  # runs whose tasks differ in their numbers of scored trials
    unknown: int = 0  # runs with no counts
    left_out: int = 0  # episodes of these runs that the report's filters dropped
    redone: int = 0
    redone_by_outcome: int = 0
    mixed_judges: int = 0  # judged runs of a sweep that has several judges
    mixed_hosts: int = 0  # runs of a contestant whose cells were served by different hosts
    unusable_user: int = 0  # runs whose user left their language, or spoiled half of them
    started_over: int = 0  # an own agent's episodes, after an outage or an interruption
    stopped: int = 0  # runs that a race stopped early

    @property
    def planned(self) -> int:
        return self.scored + self.failed + self.unscored + self.pending

    @property
    def complete(self) -> bool:
        return self.scored == self.planned and not (self.uneven or self.left_out or self.stopped)

    @property
    def is_sound(self) -> bool:
        """Whether the score may stand with no flag."""
        is_mixed = self.mixed_judges or self.mixed_hosts
        return self.complete and not (self.redone or is_mixed or self.unusable_user)

    @property
    def brief(self) -> str:
        """The first reason for a flag, for a square of the heat map."""
        if self.scored < self.planned:
            return f"{self.scored:,} of {self.planned:,}"
        reasons = {
            "user": self.unusable_user,
            "stopped": self.stopped,
            "filtered": self.left_out,
            "partial": self.uneven,
            "redone": self.redone,
            "judges": self.mixed_judges,
            "hosts": self.mixed_hosts,
        }
        return next((reason for reason, count in reasons.items() if count), "")

    def __str__(self) -> str:
        parts = [f"{self.scored:,} of {self.planned:,} scored"]
        parts += ["stopped by a race"] if self.stopped else []
        missing = {"failed": self.failed, "unscored": self.unscored, "pending": self.pending}
        parts += [f"{count:,} {status}" for status, count in missing.items() if count]
        if self.unknown:
            parts = ["counts not given"]
        if self.left_out:
            parts.append(f"{self.left_out:,} more left out by filters")
        elif self.uneven and self.scored == self.planned:
            parts.append("incomplete" if self.unknown else "uneven trials")
        if self.redone:
            chosen = f"{self.redone_by_outcome:,}" if self.redone_by_outcome else "none"
            parts.append(f"{self.redone:,} redone ({chosen} by outcome)")
        if self.started_over:
            parts.append(f"{self.started_over:,} started over")
        if self.mixed_judges:
            parts.append("mixed judges")
        if self.mixed_hosts:
            parts.append("different hosts")
        if self.unusable_user:
            parts.append("unfit user")
        return ", ".join(parts)

    def fields(self) -> dict[str, int | bool | None]:
        """As the columns of a CSV file."""
        known = not self.unknown
        return {
            **{name: getattr(self, name) if known else None for name in ("planned", *STATUSES)},
            "complete": self.complete if known or self.uneven else None,
            **{name: getattr(self, name) if known else None for name in MARKS},
            "mixed_judges": bool(self.mixed_judges) if known else None,
            "mixed_hosts": bool(self.mixed_hosts) if known else None,
            "unusable_user": bool(self.unusable_user) if known else None,
            "stopped": bool(self.stopped) if known else None,
        }
