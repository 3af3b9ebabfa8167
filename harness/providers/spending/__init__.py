"""What a sweep has spent, and whether its budget has room for another call."""
