"""Finds a pack, downloads the benchmark, and imports a checkout as a pack."""
