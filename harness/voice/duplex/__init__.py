"""A full-duplex call, as a state machine of ticks. It does no I/O: `agents/realtime/` drives it."""
