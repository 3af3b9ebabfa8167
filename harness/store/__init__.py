"""One SQLite file that holds sweeps, their episodes and the journal of model replies."""
