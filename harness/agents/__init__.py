"""Agents that run outside the harness: an async function, or a service that speaks A2A."""
