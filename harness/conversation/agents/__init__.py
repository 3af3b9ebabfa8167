"""The built-in agent strategies."""

from seatau_harness.conversation.agents.native import Agent, OraclePlanAgent, SoloAgent
from seatau_harness.conversation.agents.outside import OutsideAgent
from seatau_harness.conversation.agents.textual import ActAgent, ReactAgent

__all__ = ["ActAgent", "Agent", "OraclePlanAgent", "OutsideAgent", "ReactAgent", "SoloAgent"]
