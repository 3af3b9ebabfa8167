"""Episodes run in child processes or on Ray. Limits, budget and writer stay in the main process."""
