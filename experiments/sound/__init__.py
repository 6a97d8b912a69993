"""Fits the encoder's choices that decide how the default sounds."""
