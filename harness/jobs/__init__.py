"""Runs a job that calls models, such as a sweep or a review, until it ends or is stopped."""
