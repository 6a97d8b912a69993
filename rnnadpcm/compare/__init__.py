"""Measuring predictors and codecs: what `rnnadpcm compare` does."""
