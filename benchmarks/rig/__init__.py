"""The parts of `throughput.py`: a scripted server, its clients, and the measuring."""
