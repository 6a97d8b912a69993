"""`rnn_peaks` cut down for the speed of decoding. It spends one or two percent more bits."""
