"""The report's tables, built from a board."""
