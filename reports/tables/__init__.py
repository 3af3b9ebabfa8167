"""The report's tables, built from a group."""
