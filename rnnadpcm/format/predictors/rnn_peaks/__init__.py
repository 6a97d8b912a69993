"""`rnn` with a pitch that reads only two peaks, and so can afford the many lags of a high rate."""
