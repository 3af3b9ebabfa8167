"""Gets the benchmark: finds, downloads, imports and checks packs."""
