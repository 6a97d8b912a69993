"""Each segment's autocorrelation, for the trellis's outlook. Only the encoder runs it."""

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.kernels.rows import lanes_at, store_at
from rnnadpcm.runtime.lanes import Array, batch, kernel, total, window


@kernel
def correlate_windows(signal: Array, taper: Array, work: Array, correlations: Array) -> None:
    """Of windows that overlap by half, at SHAPING_TAPS + 1 lags. `work` is zeros for a window and those lags."""
    size, lags = len(taper), SHAPING_TAPS + 1
    for number in range(len(correlations) // lags):
        for n in range(size // BATCH):
            store_at(work, n, window(signal, number * size // 2 + n * BATCH, batch(0)) * lanes_at(taper, n))
        for lag in range(lags):
            sums = batch(0)
            for n in range(size // BATCH):
                sums = sums + lanes_at(work, n) * window(work, n * BATCH + lag, sums)
            correlations[number * lags + lag] = total(sums)
