"""Work on stored results: scoring again, reviewing, and gathering tables for reports."""
