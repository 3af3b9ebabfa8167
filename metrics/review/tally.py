"""Counts over many reviews."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf

from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import NO_USER, UserProfile
from seatau_harness.metrics.review.errors import SEVERITIES, is_critical, source_of
from seatau_harness.metrics.review.tags import resolve_tag

UNRATED = "unrated"  # an error with no severity that its source can have
CLEAN = "none"
Rated = tuple[str, UserProfile]  # a contestant's label, and its user


@dataclass
class ReviewTally:
    errors: Counter[tuple[str, str]] = field(default_factory=Counter)  # source, severity
    tags: Counter[tuple[str, str, bool]] = field(default_factory=Counter)  # source, tag, critical
    worst: Counter[tuple[str, str]] = field(default_factory=Counter)  # episodes: source, severity
    first_critical: Counter[str] = field(default_factory=Counter)  # episodes, by source
    authentication: Counter[str] = field(default_factory=Counter)
    owners: Counter[str] = field(default_factory=Counter)
    fault_types: Counter[str] = field(default_factory=Counter)
    ratings: Counter[tuple[Rated, str, int]] = field(default_factory=Counter)  # aspect, rating
    # Source, the reviewer's tag, and what it became.
    retagged: Counter[tuple[str, str, str | None]] = field(default_factory=Counter)

    def add(self, kind: str, review: Json, rated: Rated = ("", NO_USER)) -> None:
        if kind == "auth":
            self.authentication[review["status"]] += 1
        elif kind == "attribution":
            self.owners[review["owner"]] += 1
            self.fault_types.update(filter(None, [review["fault_type"]]))
        elif kind == "language":
            self.ratings.update((rated, one["aspect"], one["rating"]) for one in review["ratings"])
        else:
            errors = review.get("errors") or []
            for error in errors:
                self._add_error(error)
            for source in ["user"] if kind == "user" else SEVERITIES:
                self.worst[source, _worst(errors, source)] += 1
            if critical := list(filter(is_critical, errors)):
                self.first_critical[source_of(min(critical, key=_when))] += 1

    def _add_error(self, error: Json) -> None:
        source = source_of(error)
        self.errors[source, error.get("severity") or UNRATED] += 1
        self.tags.update((source, tag, is_critical(error)) for tag in error["error_tags"])
        for raw in error["raw_tags"]:
            if (tag := resolve_tag(raw, source)) != raw:
                self.retagged[source, raw, tag] += 1


def _worst(errors: list[Json], source: str) -> str:
    found = {error.get("severity") for error in errors if source_of(error) == source}
    return next((one for one in SEVERITIES[source] if one in found), UNRATED if found else CLEAN)


def _when(error: Json) -> float:
    turn = error.get("turn_idx")
    return inf if turn is None else float(turn)
