"""The runner in other processes, or on Ray. Limits, budget and the writer stay in the first one."""
