"""From a transcript to its score, for a running sweep and for `score` alike."""
