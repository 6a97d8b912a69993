"""Parts that several predictors use."""
