"""The first requests of a sweep's episodes, for the preflight to rehearse."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from seatau_harness.conversation.chat import Request
from seatau_harness.conversation.dialogue import Dialogue
from seatau_harness.conversation.offers import agent_tools
from seatau_harness.providers.rehearsal import Opening, asking_for_a_call
from seatau_harness.providers.routing.adaptations import has_refs
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.plan import Plan, rules_of
from seatau_harness.store.schema import Planned


def openings_of(plan: Plan, episodes: Iterable[Planned]) -> dict[Route, list[Opening]]:
    """For each route its largest opening, and others only if they show what that one does not."""
    found: dict[Route, list[Opening]] = defaultdict(list)
    for episode in {episode.run: episode for episode in episodes}.values():
        routes = plan.roles.speakers(episode.agent_label, episode.user)
        for request in _first_requests(plan, episode):
            opening = Opening(request, str(episode.cell), plan.settings.carry_reasoning)
            found[routes[request.role]].append(opening)
    return {route: _enough(openings) for route, openings in found.items()}


def _first_requests(plan: Plan, episode: Planned) -> Iterator[Request]:
    cell, rules = plan.cells[episode.cell], rules_of(plan.settings)
    task = cell.task(episode.task_id)
    sides: list[tuple[str | None, str | None]] = [(episode.agent_strategy, None)]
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
