"""Finding the moments and hosts that too few episodes met to judge them, and what would settle it.

A suspect is a reply or a fault that fills a short span of episodes, or those of one host, and
occurs nowhere else. It may be those episodes' own. Playing them again, later or elsewhere, tells:
if it never comes back, the retests join the other episodes, until the suspect is beyond chance.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.stats.chance import Stratum, p_value
from seatau_harness.metrics.stats.outliers import (
    FALSE_ALARM,
    FULL,
    ZERO,
    Observation,
    Outlier,
    Symptom,
    changes_host,
    host_outlier,
    moment_outlier,
)

FALSE_RETEST = 0.002  # the chance that retests blame a healthy moment, or a healthy host
SUSPICION = 0.25  # a span that chance gives more often than this is not worth any retest
FEWEST_HITS = 3
MOST_HITS = 12  # of a suspect's episodes, that are played again
MOST_RETESTS = 120  # of one suspect
MOST_SUSPECTS = 3

_place = attrgetter("condition", "task")


class Suspect(NamedTuple):
    outlier: Outlier
    hits: list[Observation]  # the episodes to play again
    rounds: int  # in all of which they must be free of the symptom
    is_recent: bool  # no episode began after it, so it may not be over

    def has_spread(self, shown: Sequence[bool]) -> bool:
        """Return whether episodes from before it, played again, show it beyond chance."""
        units = len(self.outlier.others) + len(shown)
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
    hosts = {(r, host) for one in scored for r, t in one.trails.items() for host, _ in t.hosts}
    pairs = max(len(hosts), 1) * sum(len(places) for *_, places in batches)
    found: list[Suspect] = []
    for batch, around, places in batches:
        for indices, symptom in places.items():
            found += _in_a_moment(batch, around, indices, symptom, FALSE_RETEST / choices)
            hits = [batch[index] for index in indices]
            found += _on_a_host(batch, outcomes, hits, symptom, FALSE_RETEST / pairs)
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
    return {tuple(places[s]): s for s in ordered if FEWEST_HITS <= len(places[s]) < len(batch)}


def _in_a_moment(
    batch: list[Observation],
    around: list[Observation],
    indices: Sequence[int],
    symptom: Symptom,
    level: float,
) -> Iterator[Suspect]:
    span, hits = range(indices[0], indices[-1] + 1), [batch[index] for index in indices]
    if not _is_suspicious(len(batch), len(span), len(hits)):
        return
    strata = _strata(batch, batch[span.start : span.stop], hits)
    # A task has replies and faults of its own. They are seldom said twice in one episode.
    is_no_tasks = (
        len({one.task for one in hits}) > 1
        or any(one.texts.count(symptom) > 1 for one in hits)
        or any(_is_suspicious(one.units, one.in_group, one.marked) for one in strata.values())
    )
    if is_no_tasks and (rounds := _rounds(strata, hits, level)):
        moment = moment_outlier([[one] for one in batch], span, symptom, around)
        is_recent = batch[-1].began <= max(one.ended for one in hits)
        yield Suspect(moment, hits[:MOST_HITS], rounds, is_recent)


def _on_a_host(
    batch: list[Observation],
    outcomes: Sequence[Observation],
    hits: list[Observation],
    symptom: Symptom,
    level: float,
) -> Iterator[Suspect]:
    for route, trail in hits[0].trails.items():
        host = trail.hosts[0][0]
        if not all(one.has_met(route, [host]) for one in hits):
            continue
        conditions = {one.condition for one in hits}  # it may be bad in one language only
        alike = [one for one in batch if one.condition in conditions and route in one.trails]
        met = [one for one in alike if one.has_met(route, [host])]
        chance = p_value([Stratum(len(alike), len(met), len(hits), len(hits))])
        if len(hits) < FULL * len(met) or chance > SUSPICION or changes_host(route, alike):
            continue
        if rounds := _rounds(_strata(batch, met, hits), hits, level):
            served = [one for one in outcomes if route in one.trails]
            outlier = host_outlier(route, served, host, symptom)
            yield Suspect(outlier, hits[:MOST_HITS], rounds, is_recent=False)


def _strata(
    batch: list[Observation], group: list[Observation], hits: list[Observation]
) -> dict[Hashable, Stratum]:
    units, inside, marked = (Counter(map(_place, some)) for some in (batch, group, hits))
    return {key: Stratum(units[key], inside[key], count, count) for key, count in marked.items()}


def _rounds(strata: dict[Hashable, Stratum], hits: list[Observation], level: float) -> int | None:
    """Return the fewest rounds of retests without the symptom that reach the level, if any do."""
    retests = Counter[Hashable](map(_place, hits[:MOST_HITS]))
    for rounds in range(1, MOST_RETESTS // retests.total() + 1):
        grown = (s._replace(units=s.units + rounds * retests[key]) for key, s in strata.items())
        if p_value(grown) <= level:
            return rounds
    return None


def _is_suspicious(units: int, span: int, hits: int) -> bool:
    return p_value([Stratum(units, span, hits, hits)]) * units <= SUSPICION
