"""Finds, with no model call, what makes a pack's tasks unfair in some language or in all."""
