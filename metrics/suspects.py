"""Finding the moments that a sweep's own episodes are too few to judge, and what would settle them.

A suspect is a reply or a fault that fills a short span of episodes, and occurs nowhere else. Either
it is those episodes' own, or the moment's. Playing them again tells which: if it never comes back,
the retests join the episodes outside the span, until the span is beyond chance.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.chance import Stratum, p_value
from seatau_harness.metrics.outliers import (
    FALSE_ALARM,
    ZERO,
    Observation,
    Outlier,
    Symptom,
    moment_outlier,
)

FALSE_RETEST = 0.002  # the chance that retests confirm a moment of a sound sweep
SUSPICION = 0.25  # a span that chance gives more often than this is not worth any retest
FEWEST_HITS = 3
MOST_HITS = 12  # of a suspect's episodes, that are played again
MOST_RETESTS = 120  # of one suspect
MOST_SUSPECTS = 3

_place = attrgetter("condition", "task")


class Suspect(NamedTuple):
    moment: Outlier
    hits: list[Observation]  # the episodes to play again
    rounds: int  # in all of which they must be free of the symptom
    is_recent: bool  # no episode began after it, so it may not be over

    def has_spread(self, shown: Sequence[bool]) -> bool:
        """Return whether episodes from before it, played again, show it beyond chance."""
        units = len(self.moment.others) + len(shown)
        return p_value([Stratum(units, len(shown), sum(shown), sum(shown))]) <= FALSE_ALARM


def find_suspects(outcomes: Sequence[Observation]) -> list[Suspect]:
    """Return the few suspects that take the fewest retests to settle."""
    scored = sorted((one for one in outcomes if one.symptoms is not None), key=attrgetter("began"))
    batches = [
        (batch, own, _places(batch))
        for own in grouped(scored, attrgetter("contestant")).values()
        for batch in grouped(own, attrgetter("batch")).values()
    ]
    # Each symptom could have gathered in any span. Those that always go together count once.
    choices = sum(2 * len(batch) * len(places) for batch, _, places in batches)
    found = [
        suspect
        for batch, around, places in batches
        for indices, symptom in places.items()
        for suspect in _suspect(batch, around, indices, symptom, FALSE_RETEST / choices)
    ]
    return sorted(found, key=lambda one: one.rounds * len(one.hits))[:MOST_SUSPECTS]


def _places(batch: list[Observation]) -> dict[tuple[int, ...], Symptom]:
    """Return the symptoms of failed episodes, by the indices of all the episodes that have them."""
    harmful = {symptom for one in batch if one.shows(ZERO) for symptom in one.symptoms or ()}
    places: dict[Symptom, list[int]] = defaultdict(list)
    for index, one in enumerate(batch):
        for symptom in harmful.intersection([*(one.symptoms or ()), *one.texts]):
            places[symptom].append(index)
    # Of those that go together a reply is kept, since it is the least likely to come by chance.
    ordered = sorted(places, key=lambda symptom: (isinstance(symptom, int), str(symptom)))
    return {tuple(places[s]): s for s in ordered if FEWEST_HITS <= len(places[s]) <= len(batch) / 2}


def _suspect(
    batch: list[Observation],
    around: list[Observation],
    indices: Sequence[int],
    symptom: Symptom,
    level: float,
) -> Iterator[Suspect]:
    span, hits = range(indices[0], indices[-1] + 1), [batch[index] for index in indices]
    if not _is_suspicious(len(batch), len(span), len(hits)):
        return
    marked, inside = Counter(map(_place, hits)), Counter(_place(batch[index]) for index in span)
    trials = Counter(place for one in batch if (place := _place(one)) in marked)
    # A task has replies and faults of its own. They are seldom said twice in one episode.
    if not (
        len({one.task for one in hits}) > 1
        or any(one.texts.count(symptom) > 1 for one in hits)
        or any(_is_suspicious(trials[key], inside[key], marked[key]) for key in marked)
    ):
        return
    again = hits[:MOST_HITS]
    retests = Counter(map(_place, again))
    for rounds in range(1, MOST_RETESTS // len(again) + 1):
        strata = [
            Stratum(trials[key] + rounds * retests[key], inside[key], count, count)
            for key, count in marked.items()
        ]
        if p_value(strata) <= level:
            moment = moment_outlier([[one] for one in batch], span, symptom, around)
            is_recent = batch[-1].began <= max(one.ended for one in hits)
            yield Suspect(moment, again, rounds, is_recent)
            return


def _is_suspicious(units: int, span: int, hits: int) -> bool:
    return p_value([Stratum(units, span, hits, hits)]) * units <= SUSPICION
