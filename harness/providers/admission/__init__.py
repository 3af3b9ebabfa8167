"""Which calls may start and when: rate limits, and holding calls while a server is down."""
