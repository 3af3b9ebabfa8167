"""Episodes, tables, audits and reviews as text for a terminal."""
