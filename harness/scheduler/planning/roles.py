"""Who takes part in a sweep: its contestants, users and judge, each with its route."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import product
from typing import TYPE_CHECKING, Any

from seatau_harness.agents.routes import outside_route
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.common.jsontext import Json
from seatau_harness.common.names import normalised
from seatau_harness.common.user_profile import TEXT, UserProfile
from seatau_harness.conversation.agents.outside import UNPLAYED, OutsideAgent
from seatau_harness.conversation.registry import agent_strategy, user_strategy
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.providers.routing.routes import KEYED, Route, resolve, table_name
from seatau_harness.providers.services import Services
from seatau_harness.settings.models import FUNCTION, ContestantSettings
from seatau_harness.settings.sweep import SweepSettings

if TYPE_CHECKING:
    from seatau_harness.providers.speech import Speech

PLAIN_AGENT = "llm_agent"
DUMMY_USER = "dummy_user"  # what `tau2 run` puts beside a solo agent


@dataclass(frozen=True)
class AgentSpec:
    """A contestant with one strategy, ready to be called."""

    label: str
    strategy: str
    revision: str | None
    route: Route
    function: Any = None  # an agent function that cannot be imported by name

    @property
    def identity(self) -> Json:
        return {
            "model": self.route.model,
            "args": self.route.args,
            "strategy": self.strategy,
            "revision": self.revision,
        }

    @property
    def is_solo(self) -> bool:
        return agent_strategy(self.strategy).solo

    @property
    def is_outside(self) -> bool:
        return self.strategy == OutsideAgent.name

    @property
    def line_route(self) -> Route:
        """Its route for whole duplex calls, whose health is judged apart from single replies'."""
        return replace(self.route, name=f"{self.route.name} on the line")


@dataclass(frozen=True)
class ModelRoles:
    agents: dict[str, AgentSpec]
    profiles: tuple[UserProfile, ...]
    users: dict[str, Route]  # by model
    judge: Route
    reviewer: Route | None
    services: Services = field(default_factory=Services)  # what tools call; the plan sets them
    speech: "Speech | None" = None  # and this, if any user speaks

    @property
    def routes(self) -> list[Route]:
        agents = [agent.route for agent in self.agents.values()]
        reviewer = [self.reviewer] if self.reviewer else []
        return [*agents, *self.users.values(), self.judge, *reviewer, *self.service_routes]

    @property
    def service_routes(self) -> list[Route]:
        return [*self.services.routes, *(self.speech.routes if self.speech else ())]

    def serving(self, cell: Cell, user: UserProfile) -> list[Route]:
        """Return the routes that an episode needs besides those of its speakers."""
        routes = self.services.routes if cell.domain.knowledge else []
        if self.speech and user.channel != TEXT:
            routes += self.speech.voices[cell.expected_language("user")].routes
        return routes

    def speakers(self, label: str, user: UserProfile) -> dict[str, Route]:
        """Return the routes of a contestant and its user, by role."""
        agent = {"agent": self.agents[label].route}
        return agent | {"user": self.users[user.user_llm]} if user.user_llm else agent


def roles_of(settings: SweepSettings) -> ModelRoles:
    agents: dict[str, AgentSpec] = {}
    for contestant in _contestants(settings):
        for agent in _agent_specs(contestant, settings):
            if agent.label in agents:
                raise InputError(
                    f"Two contestants are both called {agent.label!r}. Give each a `label`."
                )
            agents[agent.label] = agent
    if settings.label and len(agents) > 1:
        raise InputError(f"--label names one contestant, and this sweep has {len(agents)}.")
    for label in settings.only:
        if label not in agents:
            raise unknown("contestant", label, agents)
    users = {one.model: resolve("user", one, settings, one.model) for one in settings.user_models}
    profiles = profiles_of(users, settings)
    if not profiles and not all(agent.is_solo for agent in agents.values()):
        raise InputError(f"--user {DUMMY_USER} goes only with --agent llm_agent_solo.")
    reviewer = settings.review_model(settings.judge_model)
    return ModelRoles(
        agents,
        profiles,
        users,
        resolve("judge", settings.judge_model, settings),
        resolve("review", reviewer, settings)
        if settings.review and not settings.defer_judge
        else None,
    )


def profiles_of(models: Iterable[str], settings: SweepSettings) -> tuple[UserProfile, ...]:
    """Return each of these user models with each strategy, persona and channel of the settings."""
    strategies = [user_strategy(name).name for name in settings.user if name != DUMMY_USER]
    combined = product(models, strategies, map(normalised, settings.personas), settings.channels)
    return tuple(dict.fromkeys(UserProfile(*one) for one in combined))


def idle_settings(settings: SweepSettings, roles: ModelRoles) -> Iterator[str]:
    """Notices of settings that change nothing. One that looks like a slip is refused."""
    providers = {name for route in roles.routes for name in route.provider_names}
    for name in settings.providers:
        if table_name(name) not in providers:
            if (
                name.isidentifier()
                and name not in KEYED
                and get_close_matches(name, providers, cutoff=0.8)
            ):
                raise unknown("provider", name, {route.provider for route in roles.routes})
            yield "A [providers] table names none of this sweep's providers, and limits nothing."
    for model in settings.prices.keys() - {route.model for route in roles.routes}:
        yield f"--prices names {model}, which this sweep does not use."
    if (tier := settings.service_tier) != "default":
        without = (route.model for route in roles.routes if "service_tier" not in route.sent_args)
        for model in dict.fromkeys(without):
            yield f"{model} has no {tier} tier, and is called as usual."
    if settings.agent_llm_args and all(agent.is_outside for agent in roles.agents.values()):
        yield "--agent-llm-args changes nothing here: your own agent makes its own model calls."
    if not roles.speech and (settings.tts_model or settings.asr_model or settings.keep_audio):
        yield "The settings of speech change nothing: they are for --channels speech or duplex."
    if any("seed" in route.args for route in roles.routes if route.role in ("agent", "user")):
        yield "A `seed` among a model's arguments gives way to each trial's own: see --seed."


def _contestants(settings: SweepSettings) -> list[ContestantSettings]:
    """With --label and --revision, which beat a table's own only if it is the only contestant."""
    given = [*(ContestantSettings(model=name) for name in settings.agent_llm), *settings.agents]
    if len(given) > 1:
        return [c.model_copy(update={"revision": c.revision or settings.revision}) for c in given]
    [only] = given
    flags = {"label": settings.label, "revision": settings.revision}
    if settings.label and len(settings.agent) == 1 and not only.is_outside:
        flags["strategy"] = only.strategy or settings.agent[0]  # so the label stays as typed
    return [only.model_copy(update={name: value for name, value in flags.items() if value})]


def _agent_specs(contestant: ContestantSettings, settings: SweepSettings) -> list[AgentSpec]:
    if contestant.is_outside:
        label = _label(contestant, contestant.model.removeprefix(f"{FUNCTION}/"))
        route = outside_route(contestant, settings, label)
        return [
            AgentSpec(label, OutsideAgent.name, contestant.revision, route, contestant.function)
        ]
    names = [contestant.strategy] if contestant.strategy else settings.agent
    strategies = dict.fromkeys(agent_strategy(name).name for name in names)
    for name in strategies.keys() & UNPLAYED:
        raise InputError(f"{contestant.model} is a model, and cannot have the strategy {name!r}.")
    model = contestant.model_copy(
        update={
            "args": settings.agent_llm_args | contestant.args,
            "api_base": contestant.api_base or settings.agent_api_base,
        }
    )
    agents = []
    for strategy in strategies:
        label = _label(contestant, contestant.model)
        if strategy != PLAIN_AGENT and not (contestant.label and contestant.strategy):
            label += f"+{strategy}"
        route = resolve("agent", model, settings, label)
        agents.append(AgentSpec(label, strategy, contestant.revision, route))
    return agents


def _label(contestant: ContestantSettings, name: str) -> str:
    return contestant.label or (f"{name}@{contestant.revision}" if contestant.revision else name)
