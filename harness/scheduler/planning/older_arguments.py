"""Resuming a sweep whose stored arguments hold a key.

Format 1 took a nested key, or one under a name such as `default_headers`, for an argument like any
other, so it is part of those episodes' identities. They keep their identities, or all of them
would be paid for again. What is sent does not change.
"""

from contextlib import suppress
from dataclasses import replace

from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.providers.routing import arguments
from seatau_harness.providers.routing.routes import Route
from seatau_harness.scheduler.planning.roles import ModelRoles
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.store.store import Store
from seatau_harness.store.values import digest_of


def with_stored_arguments(roles: ModelRoles, settings: SweepSettings) -> ModelRoles:
    sweep = None
    with suppress(InputError), Store(settings.store) as store:  # there may be no store yet
        sweep = store.sweep(settings.name)
    if sweep is None or sweep.is_imported:
        return roles
    agents = {
        label: replace(agent, route=_as_stored(agent.route, sweep.contestants[label].get("args")))
        for label, agent in roles.agents.items()
        if label in sweep.contestants
    }
    return replace(
        roles,
        agents=roles.agents | agents,
        users={name: _as_stored(one, sweep.users.get(name)) for name, one in roles.users.items()},
        judge=_as_stored(roles.judge, sweep.judge.get("args")),
    )


def _as_stored(route: Route, stored: Json | None) -> Route:
    if not stored or stored == route.args or arguments.public(stored) != route.args:
        return route
    return replace(route, args=stored, identity=digest_of([route.model, stored]).encode())
