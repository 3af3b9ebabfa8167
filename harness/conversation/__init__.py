"""The conversation as a state machine with no I/O, and the strategies that speak in it."""
