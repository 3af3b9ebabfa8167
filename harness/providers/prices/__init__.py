"""What models cost: LiteLLM's table, tiers and cache prices, and how one route is billed."""
