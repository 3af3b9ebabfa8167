"""Model calls: routes, transports, limits, retries and prices."""
