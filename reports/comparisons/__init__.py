"""What `compare` shows: two sides against each other, or one beside the paper."""
