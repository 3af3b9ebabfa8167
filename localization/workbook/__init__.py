"""Review workbooks: a translation laid out for people to read, and their verdicts read back."""
