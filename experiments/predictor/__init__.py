"""Fits the built-in `rnn` models, and measures what online EM adds."""
