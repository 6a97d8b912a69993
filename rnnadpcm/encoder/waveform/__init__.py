"""Coding one channel's waveform: its level, noise plan, grid and search."""
