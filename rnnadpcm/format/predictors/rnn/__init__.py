"""The default predictor: soft pitch and two linear units, whose guesses a recurrent network weighs."""
