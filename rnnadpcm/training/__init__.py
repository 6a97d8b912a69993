"""Fitting an `rnn` model to a corpus by batch EM."""
