"""The parts of the benchmarks: scripted servers, their clients, and the measuring."""
