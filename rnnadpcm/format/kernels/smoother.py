"""The learned smoother: estimates the coding error from three decoded signals, bin by bin in their spectra.

Windows overlap by half, and 16 of them go through together, one in each lane. The constants are those of
docs/format-smoother.md.
"""

from numpy import float32 as f32

from rnnadpcm.format.kernels.fourier import merge
from rnnadpcm.format.kernels.memory import BATCH, LATER_TERM, OWN_TERM, TRACE_ROWS, VALUE
from rnnadpcm.format.kernels.rows import add_windows, lanes_at, store_at, take_windows
from rnnadpcm.format.kernels.smoother_memory import SMOOTHER_REACH, SMOOTHER_SIGNALS
from rnnadpcm.runtime.lanes import (
    Array,
    Record,
    Vector,
    batch,
    inline,
    kernel,
    log2,
    places,
    root,
    row,
    store_row,
    store_window,
    where_less,
    window,
)

SPAN = 2 * SMOOTHER_REACH + 1
POWER_FLOOR = f32(0.25)


@kernel
def _take_signals(work: Record, trace: Array, steps: Array, segment_size: int, count: int, start: int) -> None:
    """What a group of windows looks at from sample `start` on, in units of the step. Outside the samples it is 0."""
    stride, rows = len(trace) // TRACE_ROWS, len(work.signals) // SMOOTHER_SIGNALS
    for n in range(rows):
        t, signals = start + n * BATCH, (batch(0), batch(0), batch(0))
        if 0 <= t < count:
            step, value = steps[t // segment_size], window(trace, VALUE * stride + t, batch(0))
            own, later = window(trace, OWN_TERM * stride + t, value), window(trace, LATER_TERM * stride + t, value)
            signals = value / step, own * step, (later - own) * step
        for signal in range(SMOOTHER_SIGNALS):
            store_row(work.signals, signal * rows + n, where_less(places(batch(0)), count - t, signals[signal], 0))


@kernel
def _analyse(work: Record, tables: Record, signal: int) -> None:
    """Put a signal's spectra, shrunk to unit magnitude, and their log powers into `work`."""
    size = len(work.real)
    bins = size // 2 + 1
    take_windows(work.signals, signal * (BATCH + 1) * size // 2, size // 2, size, work.imaginary, 0)
    for n in range(size):
        store_row(work.real, tables.reversed[n], row(work.imaginary, n) * tables.sines[n])
        store_row(work.imaginary, n, batch(0))
    merge(work.real, work.imaginary, tables.cosines, tables.sines, size, 1)
    for k in range(bins):
        real, imaginary = row(work.real, k), row(work.imaginary, k)
        power = (real * real + imaginary * imaginary) * f32(32 / size) + POWER_FLOOR
        shrink = f32(1 / 16) / root(power)
        store_row(work.spectra, 2 * (SMOOTHER_SIGNALS * k + signal), real * shrink)
        store_row(work.spectra, 2 * (SMOOTHER_SIGNALS * k + signal) + 1, imaginary * shrink)
        store_row(work.logs, signal * bins + k, log2(power) * f32(0.2))


@inline
def _gather_inputs(work: Record, k: int) -> None:
    """The inputs for bin k, after the one for the whole window that is already there."""
    bins = len(work.real) // 2 + 1
    store_row(work.inputs, 1, batch(f32(k) * f32(2 / (bins - 1)) - f32(1)))
    for signal in range(SMOOTHER_SIGNALS):
        this, other = 2 * (SMOOTHER_SIGNALS * k + signal), 2 * (SMOOTHER_SIGNALS * k + (signal + 1) % SMOOTHER_SIGNALS)
        real = row(work.spectra, this) * row(work.spectra, other)
        imaginary = row(work.spectra, this + 1) * row(work.spectra, other + 1)
        store_row(work.inputs, 2 + signal, (real + imaginary) * f32(8192 / len(work.real)))
        for i in range(SPAN):
            neighbour = min(max(k + i - SMOOTHER_REACH, 0), bins - 1)
            store_row(work.inputs, 2 + SMOOTHER_SIGNALS + SPAN * signal + i, row(work.logs, signal * bins + neighbour))


@inline
def _gains(work: Record, weights: Record) -> tuple[Vector, Vector, Vector]:
    """The network's gain for each signal. Four units at once share their inputs, and do not wait for each other."""
    gains = batch(weights.offsets[0]), batch(weights.offsets[1]), batch(weights.offsets[2])
    for j in range(0, len(weights.biases), 4):
        a, b = batch(weights.biases[j]), batch(weights.biases[j + 1])
        c, d = batch(weights.biases[j + 2]), batch(weights.biases[j + 3])
        for i in range(len(work.inputs)):
            given = row(work.inputs, i)
            a, b = a + given * weights.hidden[j, i], b + given * weights.hidden[j + 1, i]
            c, d = c + given * weights.hidden[j + 2, i], d + given * weights.hidden[j + 3, i]
        gains = _add_unit(_add_unit(gains, weights, j, a), weights, j + 1, b)
        gains = _add_unit(_add_unit(gains, weights, j + 2, c), weights, j + 3, d)
    return gains


@inline
def _add_unit(gains: tuple[Vector, ...], weights: Record, j: int, unit: Vector) -> tuple[Vector, Vector, Vector]:
    unit, output = max(unit, 0), weights.output
    return gains[0] + unit * output[j, 0], gains[1] + unit * output[j, 1], gains[2] + unit * output[j, 2]


@kernel
def _estimate(work: Record, tables: Record, weights: Record, kept: Array, group: int) -> None:
    """Leave the conjugate of the error's spectra in `work`, ready for the transform."""
    size = len(work.real)
    bins, loudness = size // 2 + 1, batch(0)
    for k in range(bins):
        loudness = loudness + row(work.logs, k)
    store_row(work.inputs, 0, loudness * f32(2 / size))
    for k in range(bins):
        _gather_inputs(work, k)
        at = 2 * SMOOTHER_SIGNALS * k
        real, imaginary = batch(0), batch(0)
        for gain in _gains(work, weights):
            real, imaginary = real + gain * row(work.spectra, at), imaginary + gain * row(work.spectra, at + 1)
            at += 2
        store_row(work.real, tables.reversed[(size - k) % size], real)
        store_row(work.imaginary, tables.reversed[(size - k) % size], imaginary)
        store_row(work.real, tables.reversed[k], real)
        store_row(work.imaginary, tables.reversed[k], batch(0) - imaginary)
        if len(kept):
            _keep(work, kept, group * bins + k, k)


@kernel
def _keep(work: Record, kept: Array, number: int, k: int) -> None:
    inputs = len(work.inputs)
    for i in range(inputs + 2 * SMOOTHER_SIGNALS):
        lanes = row(work.inputs, i) if i < inputs else row(work.spectra, 2 * SMOOTHER_SIGNALS * k + i - inputs)
        store_window(kept, (number * (inputs + 2 * SMOOTHER_SIGNALS) + i) * BATCH, lanes)


@kernel
def estimate_errors(
    works: Array,
    tables: Array,
    weights: Array,
    sizes: Array,
    trace: Array,
    steps: Array,
    scales: Array,
    errors: Array,
    kept: Array,
) -> None:
    """Fill `errors`, which is zeros for a hop before the first sample and for whole groups of windows after that.

    `sizes` are a segment's samples and those of all. Each segment has a step, and a scale for its estimate.
    Training passes `kept` to get every bin's inputs and spectra.
    """
    work, table, size, segment_size, count = works[0], tables[0], len(works[0].real), sizes[0], sizes[1]
    for group in range(len(errors) // (BATCH * size // 2)):
        start = group * BATCH * size // 2
        _take_signals(work, trace, steps, segment_size, count, start - size // 2)
        for signal in range(SMOOTHER_SIGNALS):
            _analyse(work, table, signal)
        _estimate(work, table, weights[0], kept, group)
        merge(work.real, work.imaginary, table.cosines, table.sines, size, 1)
        for n in range(size):
            store_row(work.real, n, row(work.real, n) * (table.sines[n] * f32(8 / size)))
        add_windows(errors, start, size // 2, size, work.real)
    for t in range(0, count, BATCH):
        n = (size // 2 + t) // BATCH
        store_at(errors, n, lanes_at(errors, n) * scales[t // segment_size])
