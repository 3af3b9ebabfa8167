"""A fast, resumable harness for SEATauBench."""
