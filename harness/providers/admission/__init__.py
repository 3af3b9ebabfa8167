"""Which calls may start and when: rate limits and the budget."""
