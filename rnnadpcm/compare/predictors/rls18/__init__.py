"""The strongest plain 18-tap linear predictor: recursive least squares."""
