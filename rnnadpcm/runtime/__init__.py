"""Turning kernels into machine code, and calling them. Nothing here knows of audio."""
