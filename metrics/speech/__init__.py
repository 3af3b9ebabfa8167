"""What speech adds: what was heard of what was said, and how an agent takes turns."""
