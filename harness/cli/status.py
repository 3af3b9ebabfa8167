"""Exit statuses."""

DONE = 0
BAD_INPUT = 2  # nothing was run
INCOMPLETE = 3  # the same command resumes
GATE_FAILED = 4  # --fail-under or --fail-if-worse
INTERRUPTED = 130
