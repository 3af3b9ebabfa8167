"""Translates a pack: finds its texts, protects what tools need, asks a model, checks the reply."""
