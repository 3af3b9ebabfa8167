"""Whole jobs, each made of the packages below: a sweep with its review and report, and `run`."""
