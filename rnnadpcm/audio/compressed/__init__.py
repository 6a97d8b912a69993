"""Compressed audio, which libraries decode. What they would skip or misread without a word is checked here."""
