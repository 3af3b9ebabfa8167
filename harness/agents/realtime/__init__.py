"""An agent that listens and talks at once, behind an endpoint of the Realtime protocol."""
