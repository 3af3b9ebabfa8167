"""Which language each turn is in, and how it is written."""
