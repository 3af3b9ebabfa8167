"""From transcripts to numbers: rewards, language scores, reviews and statistics."""
