"""Coding a live stream, where no choice can wait for audio that has yet to come."""
