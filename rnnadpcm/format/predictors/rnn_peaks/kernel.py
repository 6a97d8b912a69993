"""The stages of `rnn_peaks`: those of `rnn`, with another pitch."""

from rnnadpcm.format.predictors.rnn import kernel, pitch
from rnnadpcm.format.predictors.rnn.network import adapt
from rnnadpcm.format.predictors.rnn_peaks import peaks

__all__ = ["LEARN", "PREDICT", "adapt"]

PREDICT = tuple(peaks.recall if stage is pitch.recall else stage for stage in kernel.PREDICT)
LEARN = tuple(peaks.remember if stage is pitch.remember else stage for stage in kernel.LEARN)
