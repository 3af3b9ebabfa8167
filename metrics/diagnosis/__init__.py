"""Why an episode or a run scored as it did. Nothing here changes a reward."""
