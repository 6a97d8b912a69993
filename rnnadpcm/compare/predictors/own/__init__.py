"""The way into the codec for a predictor that a user wrote. `compare.own_predictor` compiles the rest."""
