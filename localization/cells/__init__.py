"""Compiles a pack into cells: their prompts, tools and mapping of values."""
