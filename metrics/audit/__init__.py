"""Finds, with no model call, what makes a pack's tasks unfair in some language or in all."""

from seatau_harness.metrics.audit.finding import CHECKS, Finding
from seatau_harness.metrics.audit.run import audit, flagged_tasks, measure
from seatau_harness.metrics.audit.scoring import idle_passes

__all__ = ["CHECKS", "Finding", "audit", "flagged_tasks", "idle_passes", "measure"]
