"""The command line. Flags come from the settings models.

A command calls the packages below this one, prints the result and chooses the exit status. Some
also check how their flags combine, or put several steps together.
"""
