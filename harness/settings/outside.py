"""Flags for agents that run outside the harness: an async function, or a service at a URL."""

from typing import Any, Literal

from pydantic import Field, model_validator

from seatau_harness.settings.base import Names, Section, Settings, listed
from seatau_harness.settings.calls import Seconds


class OutsideAgentSettings(Settings):
    section = Section.OWN_AGENT

    agent_url: Names = Field((), description="The addresses of A2A agents to measure")
    agent_framing: Literal["default", "agentbeats"] = Field(
        "default", description="The headings under which an A2A agent is told its tools"
    )
    agent_timeout: Seconds = Field(
        600.0, gt=0, description="Seconds of silence after which your agent's episode scores 0"
    )
    mcp_host: str = Field(
        "127.0.0.1", min_length=1, description="The address on which the tools' MCP server listens"
    )
    mcp_port: int = Field(0, ge=0, lt=2**16, description="Its port (default: any free one)")
    mcp_public_url: str | None = Field(
        None,
        pattern=r"^https?://\S+$",
        description="Where your agent reaches it, if not at that address and port",
    )

    @model_validator(mode="before")
    @classmethod
    def _as_contestants(cls, values: Any) -> Any:
        """`--agent-url`, and a function in `--agent`, are short for `[[agents]]` tables."""
        if not isinstance(values, dict):
            return values
        values = cls.spelt_as_fields(values)
        if not (tables := outside_agents(values)):
            return values
        if strategies := [
            one for one in _several(values.pop("agent", ())) if not _is_function(one)
        ]:
            values["agent"] = strategies
        return values | {"agent_url": (), "agents": [*_several(values.get("agents", ())), *tables]}


def outside_agents(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The functions and URLs that these flags name, as `[[agents]]` tables."""
    functions = filter(_is_function, _several(values.get("agent", ())))
    urls = _several(values.get("agent_url", ()))
    return [*({"function": one} for one in functions), *({"url": url} for url in urls)]


def _is_function(agent: object) -> bool:
    from seatau_harness.conversation.registry import is_function  # slow, for --help

    return is_function(agent)


def _several(value: Any) -> list[Any]:
    members = value if isinstance(value, list | tuple) else [value]
    return [one for m in members for one in (listed(m) if isinstance(m, str) else [m])]
