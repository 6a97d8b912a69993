"""What the default adds to a waveform: the split, the pauses and the envelope."""
