"""The dry run: what a sweep will cost, and what it will be able to tell."""
