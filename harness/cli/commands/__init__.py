"""One module a command, each with an `Options` model and `run(options) -> exit status`."""
