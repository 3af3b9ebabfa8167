"""Results in and out: table files, and the files of tau2 and tau-bench."""
