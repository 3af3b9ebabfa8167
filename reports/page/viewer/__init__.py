"""The files from which the page loads runs and episodes, when they are asked for."""
