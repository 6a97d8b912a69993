"""Soft pitch: what came one period ago, averaged over all lags by how well each has been matching.

The rows of `past` run backwards in time. The newest sample moves left, and every BATCH samples the rows shift
right, so any run of lags is one contiguous load.
"""

from numpy import float32 as f32

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.lanes import Record, Vector, batch, inline, load, store, store_window, total, window

RESIDUAL, SAMPLE, POWER, INVERSE_ENERGY = range(4)
WEIGH_EVERY = 4


@inline
def _start(pitch: Record, series: int, t: int) -> int:
    """Where sample t is, or will be, in a row of `past`."""
    start: int = series * pitch.past.shape[1] + BATCH - 1 - t % BATCH
    return start


@inline
def _lagged(pitch: Record, series: int, t: int, ahead: int) -> Vector:
    """Sample t + ahead of a series at every lag."""
    return window(pitch.past, _start(pitch, series, t) + int(pitch.first_lag) - ahead, load(pitch.weights))


@inline
def weighted(pitch: Record, series: int, t: int, ahead: int) -> Vector:
    """The terms whose total estimates sample t + ahead of a series."""
    return load(pitch.weights) * _lagged(pitch, series, t, ahead)


@inline
def remember(pitch: Record, t: int, residual: f32, sample: f32, power: f32, decay: f32) -> None:
    keep = f32(1) - decay
    pitch.energy = keep * pitch.energy + (residual * residual + f32(1e-3))
    inverse_energy = f32(1) / pitch.energy
    # The constant keeps a correlation from decaying into subnormal numbers.
    correlations = (load(pitch.correlations) * keep + f32(1e-6)) + _lagged(pitch, RESIDUAL, t, 0) * residual
    store(pitch.correlations, correlations)
    if t % WEIGH_EVERY == 0:
        match = max(correlations, 0)
        match = max((match * inverse_energy) * (match * _lagged(pitch, INVERSE_ENERGY, t, 0)), f32(1e-3))
        match = match * match
        match = match * match
        pitch.strength = total(match)
        store(pitch.weights, match * (f32(1) / pitch.strength))

    newest = BATCH - 1 - t % BATCH
    pitch.past[RESIDUAL, newest], pitch.past[SAMPLE, newest] = residual, sample
    pitch.past[POWER, newest], pitch.past[INVERSE_ENERGY, newest] = power, inverse_energy
    if newest == 0:
        # One shift moves all rows: what spills from a row's old end lands where the next row is yet to be written.
        for start in range(pitch.past.size - 2 * BATCH, -1, -BATCH):
            store_window(pitch.past, start + BATCH, window(pitch.past, start, batch(0)))
