"""Reads a pack: its layout, its files, and which edition and release it is."""
