"""One plan from the `[[parts]]` of a settings file."""

from dataclasses import replace

from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.localization.packs.pack import Pack
from seatau_harness.providers.services import services_for
from seatau_harness.scheduler.planning.plan import (
    Plan,
    compile_cells,
    make_plan,
    refuse_too_many,
    with_speech,
)
from seatau_harness.scheduler.planning.roles import ModelRoles, profiles_of
from seatau_harness.settings.parts import Part
from seatau_harness.settings.sweep import SweepSettings
from seatau_harness.studies.splits import splits_of


def plan_parts(settings: SweepSettings, pack: Pack, roles: ModelRoles) -> Plan:
    """An episode that several parts name is played once."""
    if not settings.parts:
        return make_plan(settings, pack, roles)
    plans = [
        make_plan(_settings_of(part, settings), pack, _roles_of(part, settings, roles))
        for part in settings.parts
    ]
    trials = [one for plan in plans for one in plan.trials]
    refuse_too_many(trials)
    listed = [episode for plan in plans for episode in plan.one_of_each_task]
    splits = splits_of(listed)
    if twice := next((e for e in listed if e.split != splits[e.domain, e.task_id]), None):
        raise InputError(f"Two parts have {twice.domain} task {twice.task_id} in different splits.")
    cells = {key: cell for plan in plans for key, cell in plan.cells.items()}
    searches = any(plan.roles.services.routes for plan in plans)
    services = services_for(cells.values(), settings, settings, searches=searches)
    runs = [(one.cell, one.user) for plan in plans for one in plan.conditions]
    return replace(
        plans[0],
        settings=settings,
        roles=with_speech(replace(roles, services=services), settings, pack, runs),
        cells=cells,
        conditions=list({one.identity: one for plan in plans for one in plan.conditions}.values()),
        trials=trials,
        documents={key: row for plan in plans for key, row in plan.documents.items()},
    )


def all_cells(settings: SweepSettings, pack: Pack) -> dict[CellId, Cell]:
    parts = [_settings_of(part, settings) for part in settings.parts] or [settings]
    return {key: cell for part in parts for key, cell in compile_cells(part, pack).items()}


def _settings_of(part: Part, settings: SweepSettings) -> SweepSettings:
    own = part.model_dump(exclude={"contestants"}, exclude_unset=True)
    if part.sample or part.num_tasks:  # either replaces both of the file's
        own |= {"sample": part.sample, "num_tasks": part.num_tasks}
    return settings.model_copy(update=own)


def _roles_of(part: Part, settings: SweepSettings, roles: ModelRoles) -> ModelRoles:
    for label in part.contestants:
        if label not in roles.agents:
            raise unknown("contestant", label, roles.agents)
    for model in part.user_llm:
        if model not in roles.users:
            raise unknown("user model", model, roles.users)
    profiles = profiles_of(part.user_llm or roles.users, _settings_of(part, settings))
    labels = part.contestants or roles.agents
    return replace(
        roles, profiles=profiles, agents={label: roles.agents[label] for label in labels}
    )
