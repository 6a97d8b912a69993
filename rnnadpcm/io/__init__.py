"""Bytes in and out: the stream's container, audio files, and outputs that appear whole or not at all."""
