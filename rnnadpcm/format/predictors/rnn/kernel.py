"""The stages of `rnn`."""

from rnnadpcm.format.predictors.rnn import inputs, network, pitch
from rnnadpcm.format.predictors.rnn.network import adapt

__all__ = ["LEARN", "PREDICT", "adapt"]

PREDICT = (pitch.recall, inputs.gauge, inputs.guess, network.predict)
LEARN = (inputs.follow, inputs.correct_main, pitch.remember, inputs.teach_short, inputs.move_main_on)
