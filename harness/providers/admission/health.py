"""The longest back-off, for outside agents."""

LONGEST_BACKOFF = 60.0
