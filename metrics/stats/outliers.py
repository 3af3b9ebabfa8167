"""Finding the host, moment or run of a sweep whose episodes do worse than chance allows.

Which host an episode meets, and when it begins, do not depend on how it will end. So they should
make no difference to its symptoms. Tasks differ and run together, so each test either stays within
a task, or counts each task once. All the tests of one kind share that kind's chance of a false
alarm.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter
from statistics import median
from typing import Any, Literal, NamedTuple

from seatau_harness.common.grouping import grouped
from seatau_harness.metrics.stats.chance import Stratum, densest_span, least_p_value, p_value

# For each kind of outlier, once for replies' texts and once for all other symptoms.
FALSE_ALARM = 0.001
SMALLEST_EFFECT = 0.05  # the difference in the share of episodes that have a symptom
SMALLEST_EFFECT_A_CALL = 0.01
FEWEST_EPISODES = 8  # with fewer, nothing can be beyond chance
EARLY_CALLS = 4  # where hosts change within an episode, those of these first calls are compared too
FULL = 0.75  # the share of a span of episodes that a symptom has to be in, to fill it
MOST_RUNS = 20  # only the latest are tried as the run at which something changed

ZERO, NO_TOOL, BAD_REPLY = "scored 0", "called no tool", "got a reply that could not be used"
# A symptom is a phrase, or a checksum of something that was said in an episode that scored 0.
Symptom = str | int


class Trail(NamedTuple):
    """The hosts that answered one role in an episode."""

    hosts: Sequence[tuple[str, int]]  # in order, each with its number of calls in a row
    first_bad: int | None  # the index of the first call whose reply could not be used
    texts: Sequence[int] = ()  # the checksum of what each call said, or 0

    def first(self, mark: Symptom) -> int | None:
        """Return the index of the first call with a `BAD_REPLY`, or with this text."""
        if isinstance(mark, str):
            return self.first_bad
        return self.texts.index(mark) if mark in self.texts else None

    def host_of(self, call: int) -> str | None:
        for host, count in self.hosts:
            if (call := call - count) < 0:
                return host
        return None


class Observation(NamedTuple):
    """What the comparisons know of one episode that has been played."""

    episode_id: str
    contestant: str
    condition: Hashable  # its cell and its user
    task: Hashable
    batch: Hashable  # episodes that were planned together, and so have their tasks in random order
    run: int  # the run of the sweep in which it began
    attempt: int  # how often it was set aside before
    began: float
    ended: float
    symptoms: frozenset[Symptom] | None  # None if it failed, and has no score
    trails: Mapping[str, Trail]  # by the route's name
    texts: Sequence[int] = ()  # the checksums of its messages, whatever its score
    shards: Collection[str] = ()  # those of its batch's shards that were dealt its task

    def has_met(self, route: str, hosts: Collection[str]) -> bool:
        return route in self.trails and any(host in hosts for host, _ in self.trails[route].hosts)

    def shows(self, symptom: Symptom) -> bool:
        return symptom in (self.symptoms or ())

    def has(self, symptom: Symptom) -> bool:
        """Return whether it shows the symptom, or has that reply although it passed."""
        return self.shows(symptom) or symptom in self.texts


class Outlier(NamedTuple):
    kind: Literal["host", "moment", "run"]
    owner: str  # a host's route, or else the contestant
    host: str | None
    symptom: Symptom
    group: list[Observation]  # those that were found to stand out
    others: list[Observation]  # those that they were compared with
    met: list[Observation]  # all that it may have touched, whatever their outcome


class _Test(NamedTuple):
    symptom: Symptom
    strata: list[Stratum]
    outlier: Callable[[], Outlier]
    smallest_effect: float = SMALLEST_EFFECT
    choices: int = 1  # how many groups this one was picked from


_Unit = tuple[Collection[Any], Collection[Symptom]]  # the groups that it is in, and its symptoms


def find_outlier(outcomes: Sequence[Observation], caution: float = 1) -> Outlier | None:
    """Return the clearest outlier, if any. `caution` divides the chance of a false alarm.

    A bad host makes moments and runs differ too, and a bad moment runs, so they go in that order.
    """
    for tests in _host_tests, _moment_tests, _run_tests:
        families = grouped(tests(outcomes), lambda test: isinstance(test.symptom, int))
        for _, family in sorted(families.items()):
            if found := _clearest(family, FALSE_ALARM / caution):
                return found.outlier()
    return None


def recurrence(moment: Outlier, outcomes: Sequence[Observation]) -> Outlier | None:
    """Return the moment's episodes as played again, if they still differ from its others.

    Those others may all have been set aside too, and then nothing else would show a lasting change.
    """
    ids = {one.episode_id for one in moment.group}
    again = [one for one in outcomes if one.episode_id in ids and one.symptoms is not None]
    inside, outside = (sum(o.shows(moment.symptom) for o in own) for own in (again, moment.others))
    counts = Stratum(len(again) + len(moment.others), len(again), inside + outside, inside)
    is_bad = 2 * inside > len(again) and p_value([counts]) <= FALSE_ALARM
    return moment._replace(group=again) if is_bad else None


def _clearest(tests: list[_Test], level: float) -> _Test | None:
    """Bonferroni's bound, without the tests that could never reach it (Tarone) or that repeat."""
    possible = [test for test in tests if least_p_value(test.strata) * test.choices <= level]
    different = len({tuple(test.strata) for test in possible})
    found = [(p_value(test.strata) * test.choices, test) for test in possible if _is_large(test)]
    chance, test = min(found, key=lambda pair: pair[0], default=(1, None))
    return test if test and chance * different <= level else None


def _is_large(test: _Test) -> bool:
    weight = sum(one.weight for one in test.strata)
    return sum(one.excess for one in test.strata) >= test.smallest_effect * weight


def _contrasts(strata: Iterable[Sequence[_Unit]]) -> Iterator[tuple[Any, Symptom, list[Stratum]]]:
    """Yield each group with each symptom that it shows, and the strata that can tell."""
    sizes: dict[Any, list[tuple[int, int, Counter[Symptom], Counter[Symptom]]]] = defaultdict(list)
    for units in strata:
        members: dict[Any, list[Collection[Symptom]]] = defaultdict(list)
        for groups, symptoms in units:
            for group in groups:
                members[group].append(symptoms)
        if divided := {group: own for group, own in members.items() if len(own) < len(units)}:
            marked = Counter(symptom for _, symptoms in units for symptom in symptoms)
            for group, own in divided.items():
                inside = Counter(symptom for symptoms in own for symptom in symptoms)
                sizes[group].append((len(units), len(own), marked, inside))
    for group, rows in sizes.items():
        shown = Counter[Symptom]()
        found: dict[Symptom, list[Stratum]] = defaultdict(list)
        for *_, inside in rows:
            shown.update(inside)
        for units_count, size, marked, inside in rows:
            for symptom, count in marked.items():
                if shown[symptom] > 1 or isinstance(symptom, str):  # most texts are said once
                    found[symptom].append(Stratum(units_count, size, count, inside[symptom]))
        for symptom in sorted(found, key=str):
            yield group, symptom, found[symptom]


def _within_tasks(outcomes: Iterable[Observation], *more: str) -> list[list[Observation]]:
    return list(grouped(outcomes, attrgetter("contestant", "condition", "task", *more)).values())


def _across_tasks(outcomes: Iterable[Observation]) -> list[list[Observation]]:
    """Return strata that hold only one episode of each task, chosen blindly."""
    by_task = grouped(outcomes, attrgetter("task", "batch")).values()
    firsts = (min(own, key=lambda one: (str(one.condition), one.episode_id)) for own in by_task)
    return list(grouped(firsts, attrgetter("contestant", "condition", "batch")).values())


def _host_tests(outcomes: Sequence[Observation]) -> Iterator[_Test]:
    hosts: dict[str, set[str]] = defaultdict(set)
    for one in outcomes:
        for route, trail in one.trails.items():
            hosts[route].update(host for host, _ in trail.hosts)
    for route in sorted(route for route in hosts if len(hosts[route]) > 1):
        served = [one for one in outcomes if route in one.trails]
        blame = partial(host_outlier, route, served)
        depths = (1, EARLY_CALLS) if changes_host(route, served) else (1,)
        stock = _stock_replies(route, served)
        for strata in _within_tasks(served, "batch"), _across_tasks(served):
            for mark in BAD_REPLY, *stock:
                calls = (units for own in strata for units in _calls_at_risk(route, own, mark))
                for host, _, counts in _contrasts(calls):
                    if mark == BAD_REPLY or host in stock[mark]:
                        outlier = partial(blame, host, mark)
                        yield _Test(mark, counts, outlier, SMALLEST_EFFECT_A_CALL)
            for depth in depths:
                episodes = (_by_early_hosts(route, own, depth) for own in strata)
                for host, symptom, counts in _contrasts(episodes):
                    yield _Test(symptom, counts, partial(blame, host, symptom))


def _by_early_hosts(route: str, outcomes: list[Observation], depth: int) -> list[_Unit]:
    """A long episode meets more hosts, so only a fixed number of first calls is looked at."""
    return [
        ({one.trails[route].host_of(call) for call in range(depth)}, one.symptoms)
        for one in outcomes
        if one.symptoms is not None and one.trails[route].host_of(depth - 1)
    ]


def _stock_replies(route: str, served: list[Observation]) -> dict[Symptom, set[str]]:
    """Return each text that some hosts give to nearly all requests, with those hosts."""
    said: dict[str, Counter[int]] = defaultdict(Counter)
    for trail in (one.trails[route] for one in served):
        hosts = (host for host, count in trail.hosts for _ in range(count))
        for host, text in zip(hosts, trail.texts, strict=False):
            said[host][text] += 1
    usual = {
        host: text
        for host, texts in said.items()
        for text, count in texts.most_common(1)
        if text and count >= FULL * texts.total()
    }
    stock: dict[Symptom, set[str]] = defaultdict(set)
    for host, text in usual.items():
        met = [one for one in served if one.has_met(route, [host])]
        # A weak agent has stock replies too, so most hosts or the scores have to speak against it.
        if len(usual) < len(said) / 2 or _share_of_zeros(met) >= _share_of_zeros(served):
            stock[text].add(host)
    return stock


def _share_of_zeros(outcomes: list[Observation]) -> float:
    return sum(one.shows(ZERO) for one in outcomes) / len(outcomes)


def _calls_at_risk(route: str, outcomes: list[Observation], mark: Symptom) -> Iterator[list[_Unit]]:
    """Compare a first bad or stock reply with the same call of episodes that have had none yet."""
    trails = [one.trails[route] for one in outcomes]
    firsts = [trail.first(mark) for trail in trails]
    for call in sorted({first for first in firsts if first is not None}):
        yield [
            ((host,), (BAD_REPLY,) if first == call else ())
            for trail, first in zip(trails, firsts, strict=True)
            if (first is None or first >= call) and (host := trail.host_of(call))
        ]


def changes_host(route: str, served: list[Observation]) -> bool:
    """Return whether it is usual for an episode to meet several of the route's hosts."""
    return 5 * sum(len(one.trails[route].hosts) > 1 for one in served) > len(served)


def host_outlier(route: str, served: list[Observation], host: str, symptom: Symptom) -> Outlier:
    sides = grouped(served, lambda one: one.has_met(route, [host]))
    # Keeping those that happened to miss it would favour short episodes.
    met = served if changes_host(route, served) else sides[True]
    return Outlier("host", route, host, symptom, sides[True], sides.get(False, []), met)


def _moment_tests(outcomes: Sequence[Observation]) -> Iterator[_Test]:
    scored = sorted((one for one in outcomes if one.symptoms is not None), key=attrgetter("began"))
    for own in grouped(scored, attrgetter("contestant")).values():
        for batch in grouped(own, attrgetter("batch")).values():
            for trials in _within_tasks(batch):
                yield from _span_tests([[one] for one in trials], own)
            tasks = list(grouped(batch, attrgetter("task", "attempt")).values())
            yield from _span_tests(tasks, own, ignored=(ZERO, NO_TOOL))
            yield from _isolated_tests(batch, own)


def _isolated_tests(batch: list[Observation], around: list[Observation]) -> Iterator[_Test]:
    """Test the faults and replies that fill one span of episodes, and occur nowhere else.

    Here episodes count one by one. That needs signs that no task is the cause: the span has to
    reach over several tasks, and to begin or end in the middle of one.
    """
    places: dict[Symptom, list[int]] = defaultdict(list)
    for index, one in enumerate(batch):
        for symptom in (one.symptoms or frozenset()) - {ZERO, NO_TOOL}:
            places[symptom].append(index)
    for symptom, own in places.items():
        hit, inside = [batch[index] for index in own], batch[own[0] : own[-1] + 1]
        tasks, conditions = {one.task for one in hit}, {one.condition for one in hit}
        if len(hit) < max(4, FULL * len(inside)) or len(tasks) < 2:
            continue
        before, after = (
            [one for one in side if one.condition in conditions]
            for side in (batch[: own[0]], batch[own[-1] + 1 :])
        )
        if any(one.task in tasks for one in (*before, *after)):
            units = [[one] for one in (*before, *inside, *after)]
            span = range(len(before), len(before) + len(inside))
            outlier = partial(moment_outlier, units, span, symptom, around)
            counts = Stratum(len(units), len(span), len(hit), len(hit))
            yield _Test(symptom, [counts], outlier, choices=2 * len(units))


def _span_tests(
    units: list[list[Observation]], around: list[Observation], ignored: Collection[Symptom] = ()
) -> Iterator[_Test]:
    """Test each symptom for a span of the units, which are in order of time, where it gathers."""
    if len(units) < FEWEST_EPISODES:
        return
    places: dict[Symptom, set[int]] = defaultdict(set)
    for index, unit in enumerate(units):
        for one in unit:
            for symptom in one.symptoms or ():
                places[symptom].add(index)
    kinds = [(len(unit), frozenset(one.condition for one in unit)) for unit in units]
    sizes = Counter(kinds)
    for symptom in sorted((s for s in places if 2 < len(places[s]) < len(units)), key=str):
        if symptom in ignored:
            continue
        marks = [index in places[symptom] for index in range(len(units))]
        marked = Counter(kinds[index] for index in places[symptom])
        tests = []
        for span in dict.fromkeys(densest_span(marks, purity) for purity in (0.98, 0.5)):
            inside = Counter(kinds[index] for index in span)
            both = Counter(kinds[index] for index in span if marks[index])
            strata = [Stratum(sizes[k], inside[k], marked[k], both[k]) for k in marked]
            outlier = partial(moment_outlier, units, span, symptom, around)
            tests.append(_Test(symptom, strata, outlier, choices=2 * len(units)))
        yield min(tests, key=lambda test: p_value(test.strata))


def moment_outlier(
    units: list[list[Observation]], span: range, symptom: Symptom, around: list[Observation]
) -> Outlier:
    group = [one for index in span for one in units[index]]
    others = [one for index, unit in enumerate(units) if index not in span for one in unit]
    hit = [one for one in group if one.has(symptom)]
    # The first to end and the last to begin bound it: a long episode would stretch it.
    # At its edges it may have had other symptoms, so there is a margin.
    margin = median(one.ended - one.began for one in hit)
    start = min(hit, key=attrgetter("ended")).began - margin
    end = max(hit, key=attrgetter("began")).ended + margin
    within = {one.episode_id for one in group}
    met = [o for o in around if o.episode_id in within or (o.began <= end and o.ended >= start)]
    return Outlier("moment", group[0].contestant, None, symptom, group, others, met)


def _run_tests(outcomes: Sequence[Observation]) -> Iterator[_Test]:
    scored = (one for one in outcomes if one.symptoms is not None)
    for own in grouped(scored, attrgetter("contestant")).values():
        runs = sorted({one.run for one in own})
        changes = runs[1:][-MOST_RUNS:]
        sides = {run: [(change, run >= change) for change in changes] for run in runs}
        # A trial has one seed in all its cells, so they are no independent evidence about its run.
        cells = grouped(own, attrgetter("condition")).values()
        for strata in (*map(_within_tasks, cells), _across_tasks(own)) if changes else ():
            units = ([(sides[one.run], one.symptoms or ()) for one in alike] for alike in strata)
            for side, symptom, counts in _contrasts(units):
                outlier = partial(_run_outlier, strata, partial(_is_in_runs, *side), symptom)
                yield _Test(symptom, counts, outlier)
        yield from _shard_tests(own)


def _shard_tests(own: list[Observation]) -> Iterator[_Test]:
    """Shards may run at once and share a host's name, but their tasks are dealt at random."""
    if shards := sorted({shard for one in own for shard in one.shards}):
        strata = _across_tasks(own)
        units = (
            [([(s, s in one.shards) for s in shards], one.symptoms or ()) for one in alike]
            for alike in strata
        )
        for side, symptom, counts in _contrasts(units):
            outlier = partial(_run_outlier, strata, partial(_is_in_shard, *side), symptom)
            yield _Test(symptom, counts, outlier)


def _is_in_runs(change: int, is_later: bool, one: Observation) -> bool:
    return (one.run >= change) == is_later


def _is_in_shard(shard: str, is_inside: bool, one: Observation) -> bool:
    return (shard in one.shards) == is_inside


def _run_outlier(
    strata: list[list[Observation]], is_in_group: Callable[[Observation], bool], symptom: Symptom
) -> Outlier:
    divided = (grouped(alike, is_in_group) for alike in strata)
    pairs = [sides for sides in divided if len(sides) > 1]
    group, others = ([one for sides in pairs for one in sides[key]] for key in (True, False))
    return Outlier("run", group[0].contestant, None, symptom, group, others, [])
