"""What to do about a failure, whether it is a model's, a function's or a service's."""
