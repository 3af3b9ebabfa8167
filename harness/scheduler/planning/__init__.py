"""From settings to a plan: who takes part, in which cells, and on which tasks."""
