"""Experiments that the docs quote. They are run from the top of the repository, and are not installed."""
