"""The only way to read results: one record of an episode, one filter and one sum."""
