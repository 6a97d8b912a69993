"""The sizes of the `rnn_peaks` predictors."""

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.predictors.architecture import Architecture
from rnnadpcm.format.predictors.rnn.architecture import rnn_architecture
from rnnadpcm.runtime.arrays import Field

PEAK_LAGS = 16
"""The lags that are read around each peak."""


def peak_fields(lags: int) -> list[Field]:
    return [("matches", lags), ("weights", 2 * PEAK_LAGS), ("faded", BATCH), ("peaks", 2)]


def _peaks(code: int, echo_taps: int, first_lag: int, lags: int) -> Architecture:
    return rnn_architecture(code, __package__, 32, echo_taps, range(first_lag, first_lag + lags), peak_fields(lags))


# The lags reach down to a voice of 55 Hz or less, at 16, 24 and 48 kHz.
PEAKS_16K, PEAKS_24K, PEAKS_48K = _peaks(5, 64, 37, 256), _peaks(6, 128, 52, 384), _peaks(7, 256, 104, 768)
