"""The sizes of the `rnn_quick` predictors."""

from rnnadpcm.format.predictors.architecture import Architecture
from rnnadpcm.format.predictors.rnn.architecture import rnn_architecture
from rnnadpcm.format.predictors.rnn_peaks.architecture import peak_fields


def _quick(code: int, lags: range) -> Architecture:
    return rnn_architecture(code, __package__, 16, 64, lags, peak_fields(len(lags)), units=16)._replace(strands=3)


QUICK_8K, QUICK_16K = _quick(8, range(20, 148)), _quick(9, range(37, 293))
