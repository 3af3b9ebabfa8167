"""An outside agent has a route as a model does, for its address, key, price and account."""

from dataclasses import replace
from importlib.util import find_spec

from seatau_harness.agents.framing import FRAMINGS
from seatau_harness.common.errors import InputError, unknown
from seatau_harness.conversation.agents import OutsideAgent
from seatau_harness.conversation.registry import agent_function
from seatau_harness.providers.routing.routes import Route, resolve
from seatau_harness.settings.calls import Limits
from seatau_harness.settings.models import REMOTE, ContestantSettings
from seatau_harness.settings.sweep import SweepSettings


def outside_route(contestant: ContestantSettings, settings: SweepSettings, label: str) -> Route:
    kind, _, name = contestant.model.partition("/")
    if contestant.strategy not in (None, OutsideAgent.name):
        raise InputError(f"The agent {label!r} is not a model, and takes no strategy.")
    on_workers = settings.workers > 1 or bool(settings.ray)
    if on_workers and settings.mcp_port:
        raise InputError("Each worker serves its own tools, so --mcp-port cannot go with workers.")
    if kind == REMOTE:
        require_extra()
        url = contestant.url or contestant.api_base or settings.agent_api_base
        if not url:
            raise InputError(f"The agent {label!r} needs its address: give --agent-url.")
        # A label stands for the address, which is then free to change.
        model = f"{REMOTE}/agent" if contestant.label and contestant.url else None
        contestant = contestant.model_copy(
            update={"api_base": url, "model": model or contestant.model}
        )
    else:
        agent_function(contestant.function or name)
        if on_workers and contestant.function:
            raise InputError(
                f"Workers cannot import the agent {name!r}. Define it at the top level of a module "
                "other than the script that starts the sweep."
            )
    route = resolve("agent", contestant, settings.model_copy(update={"api_base": None}), label)
    args = dict(contestant.args)
    framing = args.pop("framing", settings.agent_framing) if kind == REMOTE else "default"
    if not (isinstance(framing, str) and framing in FRAMINGS):
        raise unknown("framing", str(framing), FRAMINGS)
    if route.args.keys() & args.keys():
        raise InputError(f"The agent {label!r} is not a model, and takes no model arguments.")
    args = {} if framing == "default" else {"framing": framing}  # part of its identity
    return replace(route, args=args, sent_args=args, limits=Limits())


def require_extra() -> None:
    if not (find_spec("mcp") and find_spec("a2a")):
        raise InputError("A2A and MCP need their SDKs: install seatau-harness[agents].")
