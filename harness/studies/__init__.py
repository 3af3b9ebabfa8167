"""Changes to stored sweeps: growing, redoing, renaming, deleting and merging them."""
