"""The paper's rival: an 18-tap linear predictor that learns by leaky, normalised LMS."""
