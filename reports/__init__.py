"""From Arrow tables to terminal tables, figures and HTML. Never opens the store."""
