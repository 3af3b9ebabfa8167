"""Choosing stored episodes. A value that no episode could have is an error, not an empty list."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, get_args

from seatau_harness.analysis.search import has_drifted, holds_phrase, regressed, tags_of
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.grouping import grouped
from seatau_harness.common.names import normalised
from seatau_harness.domains.domain import domain_names, get_domain
from seatau_harness.domains.messages import Termination
from seatau_harness.metrics.failure_modes import MODES
from seatau_harness.metrics.review.tags import AGENT_TAGS
from seatau_harness.metrics.warnings import ADVICE
from seatau_harness.results.episode import StoredEpisode
from seatau_harness.settings.episodes import Filters
from seatau_harness.store.records import Status, Sweep
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import Store

MOST_NAMED = 5
SHORT_ID = 10  # characters: enough to tell a million episodes apart


class Chosen(NamedTuple):
    sweep: Sweep
    episodes: list[StoredEpisode]


def describe(plan: Planned) -> str:
    return f"{plan.cell}  task {plan.task_id}  trial {plan.trial}  {plan.agent_label}"


def choose(store: Store, filters: Filters) -> list[Chosen]:
    """The sweeps that have a matching episode, oldest first, with those episodes."""
    sweeps = store.sweeps(filters.name)
    stored = [episode for sweep in sweeps for episode in store.episodes(sweep.name)]
    tests = list(_tests(filters, sweeps, stored))
    matching = [episode for episode in stored if all(test(episode) for test in tests)]
    by_sweep = grouped(matching[: filters.limit], lambda episode: episode.plan.sweep)
    return [Chosen(sweep, by_sweep[sweep.name]) for sweep in sweeps if sweep.name in by_sweep]


def chosen_ids(filters: Filters) -> set[str] | None:
    """For a `Selection`. None if no filter narrows the sweeps, and an error if nothing matches."""
    if not filters.narrows:
        return None
    with Store(filters.store) as store:
        ids = {one.plan.episode_id for chosen in choose(store, filters) for one in chosen.episodes}
    if not ids:
        raise InputError("No episode matches these filters.")
    return ids


def _tests(
    filters: Filters, sweeps: list[Sweep], stored: list[StoredEpisode]
) -> Iterable[Callable[[StoredEpisode], bool]]:
    def among(
        kind: str,
        wanted: Sequence[str],
        names_of: Callable[[StoredEpisode], Iterable[str | None]],
        always_valid: Sequence[str] = (),
    ) -> Callable[[StoredEpisode], bool]:
        present = dict.fromkeys(name for episode in stored for name in names_of(episode) if name)
        valid = list(present | dict.fromkeys(always_valid))
        names = {name for word in wanted for name in _meant(kind, word, valid)}
        return lambda episode: not names.isdisjoint(names_of(episode))

    spoken = {code: name for sweep in sweeps for code, name in sweep.languages.items()}
    fields: list[tuple[str, Sequence[str], Callable[[StoredEpisode], Iterable[str | None]]]] = [
        ("cell", filters.cells, lambda e: [str(e.plan.cell)]),
        ("scenario", filters.scenarios, lambda e: [e.plan.scenario]),
        ("domain", filters.domains, lambda e: [e.plan.domain]),
        ("language", filters.languages, lambda e: [e.plan.language, spoken.get(e.plan.language)]),
        ("tool mix", filters.tool_mixes, lambda e: [e.plan.tool_mix]),
        ("task", filters.task_ids, lambda e: [e.plan.task_id]),
        ("trial", filters.trials, lambda e: [str(e.plan.trial)]),
        ("contestant", filters.contestants, lambda e: [e.plan.agent_label, e.plan.agent_llm]),
    ]
    if filters.episodes:
        ids = sorted(episode.plan.episode_id for episode in stored)
        named = {_completed(start, ids) for start in filters.episodes}
        yield lambda episode: episode.plan.episode_id in named
    yield from (among(kind, wanted, names_of) for kind, wanted, names_of in fields if wanted)
    if filters.status:
        yield among("status", filters.status, lambda e: [e.status], get_args(Status))
    if filters.termination:
        endings = get_args(Termination)
        yield among("ending", filters.termination, lambda e: [e.termination_reason], endings)
    if filters.failed:
        yield lambda episode: episode.status != "pending" and not episode.has_passed
    if filters.passed:
        yield lambda episode: episode.has_passed
    if filters.regressed:
        yield regressed(stored)
    # These read an episode's texts, so they come last.
    if filters.modes:
        modes = {name for word in filters.modes for name in _meant("mode", word, list(MODES))}
        yield lambda episode: bool(episode.failure and episode.failure.mode in modes)
    if filters.warnings:
        codes = {
            name for word in filters.warnings for name in _meant("warning", word, list(ADVICE))
        }
        yield lambda episode: not codes.isdisjoint(episode.warnings)
    if filters.tools:
        yield among("tool", filters.tools, _blamed, _tools_of(stored))
    if filters.tags:
        yield among("tag", filters.tags, tags_of, list(AGENT_TAGS))
    if filters.drifted:
        yield has_drifted
    if phrase := filters.phrase:
        yield lambda episode: holds_phrase(episode, phrase)


def _blamed(episode: StoredEpisode) -> list[str | None]:
    return [episode.failure.tool, episode.failure.place] if episode.failure else []


def _tools_of(stored: list[StoredEpisode]) -> list[str]:
    domains = {episode.plan.domain for episode in stored}.intersection(domain_names())
    kits = (kit for name in domains for kit in get_domain(name).toolkits.values())
    return [tool.name for kit in kits for tool in kit.tools]


def _meant(kind: str, word: str, valid: list[str]) -> list[str]:
    """The name as it is written, else those that differ from it in case or hyphens."""
    if word in valid:
        return [word]
    if alike := [name for name in valid if normalised(name) == normalised(word)]:
        return alike
    raise unknown(kind, word, valid)


def _completed(start: str, ids: list[str]) -> str:
    start = start.lower()
    found = ids[bisect_left(ids, start) : bisect_left(ids, start + "\U0010ffff")]
    if not found:
        raise InputError(f"No episode's id starts with {start!r}. `seatau-harness show` lists ids.")
    if len(found) > 1 and start not in found:
        some = ", ".join(found[:MOST_NAMED]) + (", …" if len(found) > MOST_NAMED else "")
        raise InputError(f"{len(found):,} episodes' ids start with {start!r}: {some}")
    return found[0]
