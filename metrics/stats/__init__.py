"""Statistics over episodes: pass^k, intervals, power, races and outliers."""
