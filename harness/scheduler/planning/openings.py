"""The first requests of a sweep's episodes, for the preflight to rehearse."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle, islice

from seatau_harness.common.grouping import grouped
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.conversation.chat import Request
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.conversation.users import User
from seatau_harness.localization.packs.layout import ENGLISH
from seatau_harness.metrics.languages.language import LanguageDetector
from seatau_harness.providers.rehearsal import LanguageProbe, Opening, asking_for_a_call
from seatau_harness.providers.routing.rewrites import has_refs
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.planning.plan import Plan, rules_of
from seatau_harness.store.schema import Planned

HEARINGS = 3  # the most, for a language


def openings_of(
    plan: Plan, episodes: Sequence[Planned], detector: LanguageDetector | None
) -> dict[Route, list[Opening]]:
    """For each route its largest opening, and others only if they show what that one does not."""
    found: dict[Route, list[Opening]] = defaultdict(list)
    for episode in {episode.run: episode for episode in episodes}.values():
        routes = plan.roles.speakers(episode.agent_label, episode.user)
        for request in _first_requests(plan, episode):
            opening = Opening(request, str(episode.cell), plan.settings.carry_reasoning)
            found[routes[request.role]].append(opening)
    chosen = {route: _enough(openings) for route, openings in found.items()}
    for route, hearing in _hearings(plan, episodes, detector) if detector else ():
        if route in chosen:  # a plug-in's user may ask no model
            chosen[route].append(hearing)
    return chosen


def _hearings(
    plan: Plan, episodes: Sequence[Planned], detector: LanguageDetector
) -> Iterator[tuple[Route, Opening]]:
    """Yield a few openings of each user model in each second language.

    They are the plain user's, whose whole reply is meant to be in that language.
    """
    tasks: dict[tuple[Route, str], dict[str, Planned]] = defaultdict(dict)
    for run in grouped(episodes, lambda episode: episode.run).values():
        first = run[0]
        language = plan.cells[first.cell].expected_language("user")
        if first.user_strategy and language != ENGLISH:
            route = plan.roles.speakers(first.agent_label, first.user)["user"]
            tasks[route, language].update((episode.task_id, episode) for episode in run)
    for (route, _), some in tasks.items():
        for episode in islice(cycle(some.values()), HEARINGS):
            cell = plan.cells[episode.cell]
            dialogue = Dialogue(cell, cell.task(episode.task_id), agent=None, user=User.name)
            if request := dialogue.request:
                spoken = cell.language
                listener = LanguageProbe(
                    spoken.display_name, spoken.labels, cell.greeting, detector
                )
                yield route, Opening(request, str(episode.cell), listener=listener)


def _first_requests(plan: Plan, episode: Planned) -> Iterator[Request]:
    cell, rules = plan.cells[episode.cell], rules_of(plan.settings)
    task = cell.task(episode.task_id)
    sides: list[tuple[str | None, str | None]] = []
    if episode.channel != DUPLEX:  # a realtime agent has a preflight of its own
        sides.append((episode.agent_strategy, None))
    if episode.user_strategy:
        sides.append((None, episode.user_strategy))
    for agent, user in sides:
        with suppress(Exception):  # a plug-in's faults belong to single episodes
            dialogue = Dialogue(
                cell, task, agent=agent, user=user, persona=episode.persona, rules=rules
            )
            if dialogue.request is None:  # the other side speaks first
                dialogue.say(asking_for_a_call(agent_tools(cell)) if agent else "Hello.")
            if (request := dialogue.request) and request.role == ("agent" if agent else "user"):
                yield request


def _enough(openings: list[Opening]) -> list[Opening]:
    by_size = sorted(openings, key=lambda opening: -opening.request.size)
    with_tools = [one for one in by_size if one.request.tools]
    with_refs = [one for one in by_size if one.request.tools and has_refs(one.request.tools)]
    chosen = [*by_size[:1], *with_tools[:1], *with_refs[:1]]
    return list({id(opening): opening for opening in chosen}.values())
