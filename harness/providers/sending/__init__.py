"""Sending a request in the form that its endpoint takes, to the cache that has its prompt."""
