"""`rnn` for wide bands, with less work: pitch from two peaks, and a main unit that updates its matrix half as often."""
