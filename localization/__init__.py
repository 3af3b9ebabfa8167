"""Reads a pack and compiles its cells; offline, translates and reviews one."""
