"""The built-in agent strategies."""

from seatau_harness.conversation.agents.native import (
    Agent,
    OraclePlanAgent,
    OutsideAgent,
    SoloAgent,
)
from seatau_harness.conversation.agents.textual import ActAgent, ReactAgent

__all__ = ["ActAgent", "Agent", "OraclePlanAgent", "OutsideAgent", "ReactAgent", "SoloAgent"]
