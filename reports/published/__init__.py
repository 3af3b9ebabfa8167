"""Published results: the paper's cells, and tables of cells from spreadsheets."""
