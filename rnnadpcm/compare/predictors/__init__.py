"""Predictors that serve only for comparison. No stream that leaves the process uses them."""
