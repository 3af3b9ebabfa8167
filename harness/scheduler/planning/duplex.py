"""A sweep's full-duplex calls: their timing, who can take them, and the preflight of each agent."""

from collections.abc import Iterable, Mapping
from functools import partial

from seatau_harness.agents.preflight import wait_for_agent
from seatau_harness.agents.realtime.bill import CallBill
from seatau_harness.agents.realtime.telephone import try_out
from seatau_harness.common.cell_id import CellId
from seatau_harness.common.errors import InputError
from seatau_harness.common.user_profile import SPEECH
from seatau_harness.conversation.speaking import speaking_instruction
from seatau_harness.jobs.call_session import CallSession
from seatau_harness.localization.cells.cell import Cell
from seatau_harness.metrics.simulated import SCRIPTED
from seatau_harness.metrics.speech.ticks import ticks_in
from seatau_harness.providers.preflight import OWNER
from seatau_harness.providers.routing.retirement import retirement_notice
from seatau_harness.scheduler.planning.roles import PLAIN_AGENT, AgentSpec, ModelRoles
from seatau_harness.settings.duplex import DuplexSettings
from seatau_harness.store.schema import Planned
from seatau_harness.voice.duplex.prompts import prompts_of
from seatau_harness.voice.duplex.turn_taking import Thresholds


def thresholds_of(settings: DuplexSettings) -> Thresholds:
    ticks = partial(ticks_in, tick_seconds=settings.tick_duration)
    return Thresholds(
        settings.tick_duration,
        longest_call=ticks(settings.max_steps_seconds),
        wait_for_other=ticks(settings.wait_to_respond_other),
        wait_for_self=ticks(settings.wait_to_respond_self),
        yield_when_interrupted=ticks(settings.yield_when_interrupted),
        yield_when_interrupting=ticks(settings.yield_when_interrupting),
        check_interval=max(1, ticks(settings.interruption_check_interval)),
        long_silence=ticks(settings.silence_annotation_threshold),
    )


def call_identity(cell: Cell, agent: AgentSpec, settings: DuplexSettings) -> list[object]:
    """Return what decides a call besides its voice. Raises if the agent cannot take one."""
    route = agent.route
    if agent.strategy != PLAIN_AGENT:
        raise InputError(
            f"{agent.label} cannot take --channels duplex, which is for a model behind an endpoint "
            "of the Realtime protocol, with no other strategy. --channels speech takes any agent."
        )
    if route.provider != SCRIPTED and not route.api_base:
        raise InputError(
            f"--channels duplex speaks only OpenAI's Realtime protocol. Serve {route.model} "
            "through a gateway that does, and give its address with --agent-api-base."
        )
    return [
        prompts_of(cell),
        speaking_instruction(cell, "user", SPEECH),
        list(thresholds_of(settings)),
    ]


async def admit_realtime_agents(
    session: CallSession, roles: ModelRoles, cells: Mapping[CellId, Cell], calls: Iterable[Planned]
) -> None:
    """Raises `InputError` if a setting must change. An agent that is down stops the session."""
    firsts = {episode.agent_label: episode for episode in calls}
    for label in firsts:
        (agent := roles.agents[label]).route.require()
        session.coordinator.add(agent.route)
        session.coordinator.add(agent.line_route)
        if notice := retirement_notice(agent.route):
            session.notices.announce(notice, notice)

    async def try_one(episode: Planned) -> None:
        route, cell = roles.agents[episode.agent_label].route, cells[episode.cell]
        for one in route.replicas or (route,):
            bill = CallBill(route, session.journal(OWNER), session.coordinator)
            attempt = partial(try_out, one, cell, cell.task(episode.task_id), bill)
            await wait_for_agent(session, route, attempt)

    if session.settings.preflight:
        real = [e for label, e in firsts.items() if roles.agents[label].route.provider != SCRIPTED]
        await session.run(real, try_one)
