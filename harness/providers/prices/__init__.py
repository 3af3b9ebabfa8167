"""What models cost: LiteLLM's table, tiers and cache prices, and the terms of one route."""
