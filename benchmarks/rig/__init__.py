"""The parts of `throughput.py` and `costs.py`: scripted servers, their clients, and the measuring."""
