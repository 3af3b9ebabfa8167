"""Putting a plan into a store, and finding out what is left of it to do."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from seatau_harness.common.code_digest import code_digest
from seatau_harness.common.errors import InputError
from seatau_harness.common.jsontext import Json
from seatau_harness.common.user_profile import DUPLEX
from seatau_harness.conversation.agents import OutsideAgent
from seatau_harness.conversation.registry import agent_function, agent_strategy, user_strategy
from seatau_harness.domains.domain import is_built_in
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.providers.routing import arguments
from seatau_harness.providers.routing.routes import Route
from seatau_harness.providers.services import retrieval_of
from seatau_harness.scheduler.planning.plan import Plan
from seatau_harness.scheduler.runner import Job
from seatau_harness.settings.duplex import DuplexSettings
from seatau_harness.settings.models import DEFAULT_USER, FUNCTION
from seatau_harness.settings.sweep import RuleSettings, SweepSettings
from seatau_harness.store.rows import Row, episode_row, literals, sweep_row
from seatau_harness.store.schema import Planned
from seatau_harness.store.store import STATUS, Store
from seatau_harness.store.values import Status, Sweep, digest_of
from seatau_harness.studies.attempts import first_identities, follow_redos
from seatau_harness.studies.continuity import (
    extend_sweep,
    forget_unplayed,
    played_labels,
    played_users,
    refuse_old_labels,
)
from seatau_harness.studies.splits import (
    Splits,
    filled_in,
    merge_splits,
    record,
    splits_of,
    stored_splits,
)

Statuses = Mapping[str, tuple[Status, float | None]]
PENDING: tuple[Status, None] = ("pending", None)
_OF_A_CALL = {*DuplexSettings.model_fields, "speech_complexity"}
_PRIVATE = ("api_base", "api_key_env", "providers", "ray", "mcp_host", "mcp_port", "_url")


def describe(plan: Plan) -> Sweep:
    settings, roles, pack = plan.settings, plan.roles, plan.pack
    speech = roles.speech
    has_calls = any(one.user.channel == DUPLEX for one in plan.conditions)
    protocol = plan.conditions[0].cell.repairs.name
    rules = settings.model_dump(include=RuleSettings.model_fields.keys() - {"repairs"})
    prompts = {
        f"the prompts of {name}": digest
        for condition in plan.conditions
        for name, digest in condition.prompts.items()
    }
    return Sweep(
        name=settings.name,
        created_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
        version=version("seatau-harness"),
        protocol=protocol,
        edition=pack.edition.name,
        retrieval=retrieval_of(plan.cells.values()),
        settings=_public(settings.model_dump(mode="json")),
        conditions=rules | {"protocol": protocol, "seed": settings.seed},
        contestants={label: agent.identity for label, agent in roles.agents.items()},
        users={model: route.args for model, route in roles.users.items()},
        calls=settings.model_dump(include=_OF_A_CALL) if has_calls else {},
        speech={code: speech.identity(code) for code in speech.voices} if speech else {},
        judge={"model": roles.judge.model, "args": roles.judge.args},
        cells={str(key): cell.digest for key, cell in plan.cells.items()} | prompts,
        languages={cell.language.code: cell.language.display_name for cell in plan.cells.values()},
        pack_location=pack.location,
        pack_fingerprint=pack.fingerprint,
        pack_is_release=pack.is_release,
        endpoints=sorted({route.endpoint.hex() for route in roles.routes}),
        code=_code_digests(plan),
    )


def _code_digests(plan: Plan) -> dict[str, str]:
    """Return a digest of each agent function and own strategy, by label or by `user STRATEGY`."""
    digests = {}
    for label, agent in plan.roles.agents.items():
        if agent.is_outside and agent.route.provider == FUNCTION:
            name = "" if agent.function else agent.route.bare_model
            digests[label] = code_digest(agent_function(agent.function or name), name)
        elif own := _own_class(agent_strategy(agent.strategy)):
            digests[label] = code_digest(own)
    for user in {one.user_strategy for one in plan.roles.profiles}:
        if user and (own := _own_class(user_strategy(user))):
            digests[f"user {user}"] = code_digest(own)
    return digests


def _own_class(strategy: type) -> type | None:
    """Return the class as its author wrote it, unless it is one of the harness's."""
    ours = ("seatau_harness", *sys.stdlib_module_names)
    return next((one for one in strategy.__mro__ if one.__module__.split(".")[0] not in ours), None)


def register(store: Store, plan: Plan) -> tuple[Sweep, bool]:
    """Add the plan's new episodes to its sweep. Raises InputError if they do not belong there.

    Returns the sweep, and whether the plan is known to have no work left.
    """
    sweep, splits = merge_plan(store, plan)
    new: list[Row] = []
    if not (is_done := _is_done(store, plan)):
        forget_unplayed(store, sweep.name, {episode.episode_id for episode in plan.episodes})
        stored = store.statuses(sweep.name)
        new = [episode_row(e) for e in plan.episodes if e.episode_id not in stored]
        follow_redos(store, sweep.name, plan.episodes)
    with store.transaction():
        store.insert([*(plan.documents.values() if new else ()), *new])
        sweep.plan_digest = _plan_digest(store, plan)
        store.insert([sweep_row(sweep)])
        record(store, sweep.name, splits)
    return sweep, is_done


def _is_done(store: Store, plan: Plan) -> bool:
    """Whether the sweep holds this whole plan and is all scored. No episode is listed."""
    stored = store.sweep(plan.settings.name)
    if not stored or stored.plan_digest != _plan_digest(store, plan):
        return False
    return not store.of_sweep(stored.name, "1", f"AND {STATUS} != 'scored' LIMIT 1")


def _plan_digest(store: Store, plan: Plan) -> str:
    """Returns a digest of the plan and of the sweep's stored episodes.

    It is stored once those include the whole plan. Nothing has to clear it: it stops matching when
    the plan changes, or when any command adds, removes or renames an episode.
    """
    ids = "SELECT group_concat(episode_id) FROM episodes WHERE sweep = ?"
    return digest_of([plan.digest, store.query(ids, plan.settings.name)[0][0]])


def merge_plan(store: Store, plan: Plan) -> tuple[Sweep, Splits]:
    """Returns the sweep and the splits of its tasks, as they would be with this plan added."""
    name, described, tasks = plan.settings.name, describe(plan), plan.one_of_each_task
    stored = store.sweep(name)
    sweep = extend_sweep(store, described, tasks)
    if not stored or not played_labels(store, name):
        return sweep, splits_of(tasks)
    refuse_old_labels(stored, described)
    _refuse_forgotten_user(store, plan)

    def members(domain: str) -> dict[str, list[str]]:
        known = plan.pack.splits(domain) if domain in plan.pack.domains else {}
        return {split.lower(): ids for split, ids in known.items()}

    latest = str(stored.settings.get("task_split_name")).lower()
    splits = filled_in(stored_splits(store, name), latest, members)
    try:
        return sweep, merge_splits(splits, splits_of(tasks))
    except InputError as error:
        advice = "Give this run another --name: the replies that are stored will be reused."
        raise InputError(f"{error} {advice}") from None


def _refuse_forgotten_user(store: Store, plan: Plan) -> None:
    """Leaving --user-llm out of a resume would pay for the whole sweep again, with the default."""
    if plan.settings.model_fields_set & {"user_llm", "users"}:
        return
    played = sorted(
        {one.user_llm for one in played_users(store, plan.settings.name) if one.user_llm}
    )
    if played and DEFAULT_USER not in played and any(one.user.user_llm for one in plan.conditions):
        raise InputError(
            f"The sweep {plan.settings.name!r} was run with --user-llm {shlex.join(played)}, and "
            f"this run names no user. Give that again, or name {DEFAULT_USER} to add it."
        )


def with_stored_judge(settings: SweepSettings) -> SweepSettings:
    """A run that names no judge goes on with its sweep's, which `score` may have changed."""
    if settings.model_fields_set & {"judge_llm", "judge_llm_args"}:
        return settings
    with suppress(InputError), Store(settings.store) as store:  # there may be no store yet
        sweep = store.sweep(settings.name)
        if sweep and not sweep.is_imported and played_labels(store, sweep.name):
            judge = sweep.judge
            update = {"judge_llm": judge["model"], "judge_llm_args": judge["args"]}
            return settings.model_copy(update=update)
    return settings


def with_stored_scoring(settings: SweepSettings) -> SweepSettings:
    """Keep the scoring under which a sweep has begun to play a domain of one's own."""
    if "sound_scoring" in settings.model_fields_set:
        return settings
    with suppress(InputError), Store(settings.store) as store:  # there may be no store yet
        sweep = store.sweep(settings.name)
        if sweep and not sweep.has_sound_scoring and played_labels(store, sweep.name):
            domains = store.of_sweep(sweep.name, "DISTINCT e.domain")
            if not all(is_built_in(domain) for (domain,) in domains):
                return settings.model_copy(update={"sound_scoring": False})
    return settings


def remaining(plan: Plan, statuses: Statuses) -> list[Planned]:
    """The episodes that this run is to work on."""

    def is_left(episode: Planned) -> bool:
        status, _ = statuses.get(episode.episode_id, PENDING)
        if status == "unscored" and plan.settings.defer_judge:
            return not plan.is_judged(episode)
        return status != "scored"

    return list(filter(is_left, plan.asked))


def routes_for(plan: Plan, episodes: list[Planned], statuses: Statuses) -> dict[Route, bool]:
    """The routes that these episodes will call, and whether each is offered tools."""
    roles = plan.roles
    to_play = dict.fromkeys(
        e.run for e in episodes if statuses.get(e.episode_id, PENDING)[0] != "unscored"
    )
    routes: dict[Route, bool] = {}
    for cell_id, label, user in to_play:
        agent = roles.agents[label]
        if not agent.is_outside and user.channel != DUPLEX:
            routes[agent.route] = agent_strategy(agent.strategy).uses_tools
        if user.user_llm and user.user_strategy:
            route, uses_tools = (
                roles.users[user.user_llm],
                user_strategy(user.user_strategy).uses_tools,
            )
            has_tools = uses_tools and bool(plan.cells[cell_id].user_schemas)
            routes[route] = routes.get(route) or has_tools
    if not plan.settings.defer_judge and any(map(plan.is_judged, episodes)):
        routes[roles.judge] = False
    return routes


def job_for(session: CallSession, episode: Planned, priority: int) -> Job:
    assert session.store
    transcript = session.store.finished_transcript(episode.episode_id)
    calls = session.stored_calls(episode.identity, episode.agent_label)
    return Job(episode, priority, calls, transcript)


def cached_elsewhere(store: Store, plan: Plan) -> set[str]:
    """The identities of episodes that another sweep has played, on the same endpoints."""
    ours = describe(plan)
    roles, found = plan.roles, set[str]()
    others = [*roles.users.values(), *(roles.speech.routes if roles.speech else ())]
    labels = [
        label
        for label, agent in roles.agents.items()
        if agent.revision or not any(route.has_custom_address for route in (agent.route, *others))
    ]
    for name in set(store.sweep_names()) - {ours.name}:
        other = store.sweep(name)
        if other and _plays_alike(ours, other):
            # The replies of an outside agent, or of one on a duplex call, are not stored.
            is_kept = f"""AND s.episode_id IS NOT NULL AND e.agent_strategy != ?
                AND e.channel != ? AND e.agent_label IN {literals(labels)}"""
            scored = store.of_sweep(name, "e.identity", is_kept, OutsideAgent.name, DUPLEX)
            found |= {identity for (identity,) in scored}
    found -= set(first_identities(store, ours.name).values())
    return found if plan.settings.cache else set()


def _plays_alike(ours: Sweep, other: Sweep) -> bool:
    rules = RuleSettings.model_fields.keys() & ours.conditions.keys() & other.conditions.keys()
    return (
        other.judge == ours.judge
        and set(ours.endpoints) <= set(other.endpoints)
        and all(ours.conditions[rule] == other.conditions[rule] for rule in rules)
    )


def _public(settings: Json) -> Json:
    """Without anything that says where a model is served or how to log in."""
    public: dict[str, Any] = {}
    for name, value in settings.items():
        if name.endswith("args"):
            public[name] = arguments.public(value)
        elif name in ("agents", "users"):
            public[name] = [_public(table) for table in value]
        elif not name.endswith(_PRIVATE):
            public[name] = value
    return public
