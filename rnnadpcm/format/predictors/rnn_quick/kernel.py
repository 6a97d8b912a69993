"""The stages of `rnn_quick`: those of `rnn_peaks`, but the short unit never learns, and so guesses zero."""

from rnnadpcm.format.predictors.rnn import inputs
from rnnadpcm.format.predictors.rnn_peaks import kernel
from rnnadpcm.format.predictors.rnn_peaks.kernel import PREDICT, adapt

__all__ = ["LEARN", "PREDICT", "adapt"]

LEARN = tuple(stage for stage in kernel.LEARN if stage is not inputs.teach_short)
