"""The settings models behind flags, TOML files and the Python API."""
