"""A model's second look at a transcript: errors, authentication, and whose fault a failure is.

Reviews never change rewards. A reply that cannot be read is unusable: it never passes for clean.
"""
