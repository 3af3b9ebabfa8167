"""A store as five Arrow tables, read a page at a time and built column by column."""
