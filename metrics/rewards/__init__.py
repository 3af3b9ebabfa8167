"""The reward of an episode: its checks, the judge and the rules, and the record of its score."""
