"""Soft pitch that is weighed once a batch, and then reads only the lags around its two best peaks."""

from numpy import float32 as f32

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.predictors.rnn import inputs
from rnnadpcm.format.predictors.rnn.pitch import (
    CORRELATION_FLOOR,
    INVERSE_ENERGY,
    POWER,
    RESIDUAL,
    SAMPLE,
    enter,
    make_room,
    match,
    place,
)
from rnnadpcm.format.predictors.rnn_peaks.architecture import PEAK_LAGS
from rnnadpcm.runtime.lanes import (
    Record,
    Vector,
    batch,
    inline,
    join,
    kernel,
    largest,
    load,
    magnitude,
    places,
    push,
    store,
    store_window,
    total,
    where_less,
    window,
)


@inline
def _around_peaks(pitch: Record, start: int) -> Vector:
    lanes = batch(0)
    first, second = start + int(pitch.peaks[0]), start + int(pitch.peaks[1])
    return join(window(pitch.past, first, lanes), window(pitch.past, second, lanes))


@inline
def recall(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    """As in `rnn.pitch`."""
    pitch, t, weights = s.pitch, turn.t, load(s.pitch.weights)
    inputs.recall(
        s,
        weights * _around_peaks(pitch, place(pitch, RESIDUAL, t) - 1),
        weights * _around_peaks(pitch, place(pitch, SAMPLE, t)),
        weights * _around_peaks(pitch, place(pitch, POWER, t) - 1),
    )


@inline
def _best_peak(pitch: Record, shunned: int) -> int:
    """The shortest lag with the best match, of those that lie PEAK_LAGS or more from `shunned`."""
    best, where = batch(0), batch(0)
    for start in range(0, len(pitch.matches), BATCH):
        lags = places(best) + f32(start)
        matches = where_less(magnitude(lags - f32(shunned)), PEAK_LAGS, 0, window(pitch.matches, start, best))
        best, where = max(matches, best), where_less(best, matches, lags, where)
    shortest = -largest(where_less(best, largest(best), -len(pitch.matches), f32(0) - where))
    return int(shortest)


@kernel
def _weigh(pitch: Record, t: int, inverse_energy: f32, keep: f32) -> None:
    lanes = join(batch(0), batch(0), batch(0), batch(0))
    for _ in range(4):
        keep *= keep
    for start in range(0, len(pitch.correlations), 4 * BATCH):
        correlations = window(pitch.correlations, start, lanes) * keep + CORRELATION_FLOOR
        for age in range(BATCH):
            lagged = window(pitch.past, place(pitch, RESIDUAL, t) + start + age, lanes)
            correlations = correlations + lagged * pitch.faded[age]
        store_window(pitch.correlations, start, correlations)
        lagged = window(pitch.past, place(pitch, INVERSE_ENERGY, t) + start, lanes)
        store_window(pitch.matches, start, match(correlations, inverse_energy, lagged))

    best = _best_peak(pitch, -PEAK_LAGS)
    last = len(pitch.matches) - PEAK_LAGS
    first, second = (
        min(max(best - PEAK_LAGS // 2, 0), last),
        min(max(_best_peak(pitch, best) - PEAK_LAGS // 2, 0), last),
    )
    matches = join(window(pitch.matches, first, batch(0)), window(pitch.matches, second, batch(0)))
    pitch.peaks[0], pitch.peaks[1], pitch.voicing = first, second, total(matches)
    store(pitch.weights, matches * (f32(1) / pitch.voicing))


@inline
def remember(s: Record, shared: Record, snapshot: Record, turn: Record) -> None:
    pitch, t, residual = s.pitch, turn.t, s.residual
    keep = f32(1) - shared.pitch_decay
    store(pitch.faded, push(load(pitch.faded) * keep, residual))
    inverse_energy = enter(s, t, keep)
    if t % BATCH == BATCH - 1:
        _weigh(pitch, t, inverse_energy, keep)
    make_room(pitch, t)
