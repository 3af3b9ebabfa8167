"""From a model's name and arguments to a route: where it is served, and how it is asked."""
