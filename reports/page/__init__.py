"""The report's HTML page, and the files that it loads."""
