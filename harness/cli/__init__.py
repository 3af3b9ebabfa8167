"""The command line: flags come from settings models, and commands hold no logic."""
