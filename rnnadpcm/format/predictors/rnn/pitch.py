"""Soft pitch: what came one period ago, averaged over all lags by how well each has been matching.

The rows of `past` run backwards in time. The newest sample moves left, and every BATCH samples the rows shift
right, so any run of lags is one contiguous load.
"""

from numpy import float32 as f32

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.predictors.rnn import inputs
from rnnadpcm.runtime.lanes import Record, Vector, batch, inline, load, store, store_window, total, window

RESIDUAL, SAMPLE, POWER, INVERSE_ENERGY = range(4)
WEIGH_EVERY = 4
ENERGY_FLOOR, CORRELATION_FLOOR, MATCH_FLOOR = f32(1e-3), f32(1e-6), f32(1e-3)
"""They keep what decays, and the powers of a match, out of the subnormal numbers."""


@inline
def place(pitch: Record, series: int, t: int) -> int:
    """Where in `past` sample t of a series has its first lag."""
    start: int = series * pitch.past.shape[1] + BATCH - 1 - t % BATCH + int(pitch.first_lag)
    return start


@inline
def recall(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Estimate the residual at t + 1, the sample at t, and the error's power at t + 1."""
    pitch, t, weights = s.pitch, turn.t, load(s.pitch.weights)
    inputs.recall(
        s,
        weights * window(pitch.past, place(pitch, RESIDUAL, t) - 1, weights),
        weights * window(pitch.past, place(pitch, SAMPLE, t), weights),
        weights * window(pitch.past, place(pitch, POWER, t) - 1, weights),
    )


@inline
def enter(s: Record, t: int, keep: f32) -> f32:
    """Put sample t in the rows, and return the inverse of the residual's energy."""
    pitch, residual, sample, power = s.pitch, s.residual, s.samples[0], s.powers[1]
    pitch.energy = keep * pitch.energy + (residual * residual + ENERGY_FLOOR)
    newest, inverse_energy = BATCH - 1 - t % BATCH, f32(1) / pitch.energy
    pitch.past[RESIDUAL, newest], pitch.past[SAMPLE, newest] = residual, sample
    pitch.past[POWER, newest], pitch.past[INVERSE_ENERGY, newest] = power, inverse_energy
    return f32(inverse_energy)


@inline
def match(correlations: Vector, inverse_energy: f32, lagged_inverse_energy: Vector) -> Vector:
    """The normalised correlations to the eighth power, so that only the peaks count."""
    positive = max(correlations, 0)
    squared = max((positive * inverse_energy) * (positive * lagged_inverse_energy), MATCH_FLOOR)
    fourth = squared * squared
    return fourth * fourth


@inline
def make_room(pitch: Record, t: int) -> None:
    if t % BATCH == BATCH - 1:
        # One shift moves all rows: what spills from a row's old end lands where the next row is yet to be written.
        for start in range(pitch.past.size - 2 * BATCH, -1, -BATCH):
            store_window(pitch.past, start + BATCH, window(pitch.past, start, batch(0)))


@inline
def remember(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """Eq. 16 of the format."""
    pitch, t, residual = s.pitch, turn.t, s.residual
    keep, correlations = f32(1) - shared.pitch_decay, load(pitch.correlations)
    lagged = window(pitch.past, place(pitch, RESIDUAL, t), correlations)
    correlations = (correlations * keep + CORRELATION_FLOOR) + lagged * residual
    store(pitch.correlations, correlations)
    inverse_energy = enter(s, t, keep)
    if t % WEIGH_EVERY == 0:
        matches = match(correlations, inverse_energy, window(pitch.past, place(pitch, INVERSE_ENERGY, t), correlations))
        pitch.voicing = total(matches)
        store(pitch.weights, matches * (f32(1) / pitch.voicing))
    make_room(pitch, t)
