"""Telecom as tau2-bench 1.0.1 has it: the phone replies in prose, and loose numbers are text.

One effect differs. Upstream's VPN connections share one record, so once `break_vpn` has spoilt it,
every later connection is poor. There that lasts for the whole process, and here for the episode.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from typing import Any

from seatau_harness.common.jsontext import Json
from seatau_harness.domains.domain import Domain
from seatau_harness.domains.state import Database
from seatau_harness.domains.telecom import carrier, controls, network, prose, setup
from seatau_harness.domains.tool import Tool, write

_SPOILT = "vpn_spoilt"  # in the phone's surroundings, and only after `break_vpn`


def as_upstream(domain: Domain) -> Domain:
    assert domain.user
    with_numbers = (carrier.get_data_usage, carrier.refuel_data)
    on_carrier = [_replying(t, _quoted) if t in with_numbers else t for t in domain.agent.tools]
    on_phone = [connect_vpn if t is controls.connect_vpn else t for t in domain.user.tools]
    own = {function.__name__: function for function in (break_vpn, assert_internet_speed)}
    return replace(
        domain,
        agent=replace(domain.agent, tools=on_carrier),
        user=replace(
            domain.user,
            tools=[_replying(tool, partial(prose.worded, tool.name)) for tool in on_phone],
            functions=[own.get(f.__name__, f) for f in domain.user.functions],
        ),
    )


@write
def connect_vpn(db: Database) -> Json:
    reply: Json = controls.connect_vpn.run(db)
    if db["surroundings"].get(_SPOILT):
        db["device"].edit("vpn_details")["server_performance"] = "poor"
    return reply


def break_vpn(db: Database) -> None:
    setup.break_vpn(db)
    db["surroundings"][_SPOILT] = True


def assert_internet_speed(
    db: Database, expected_speed: float, expected_desc: str | None = None
) -> bool:
    megabits, grade = network.speed(db)
    is_graded = expected_desc is None or prose.grade_title(grade).lower() == expected_desc.lower()
    return megabits >= expected_speed and is_graded


def _replying(tool: Tool, reword: Callable[[Json], object]) -> Tool:
    """The same tool, with the same name and parameters, but for the form of its reply."""

    @wraps(tool.run)
    def run(db: Database, /, **arguments: Any) -> object:
        return reword(tool.run(db, **arguments))

    return replace(tool, run=run)


def _quoted(reply: Json) -> Json:
    return {name: str(value) for name, value in reply.items()}
