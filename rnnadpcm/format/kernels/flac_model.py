"""What FLAC's frames are made of, and our guesses at what an encoder chose. Shared by the parser and the rebuilder.

The guesses follow the textbook method that the common encoders use. A wrong guess costs only a few bits.
Indices in the inner loops are unsigned, which spares Numba's test for negative ones.
"""

from numpy import float64 as f64
from numpy import int64 as i64
from numpy import uint64 as u64

from rnnadpcm.format.kernels.flac_memory import (
    ASSIGNMENT,
    COEFFICIENT,
    COEFFICIENT_CONTEXTS,
    LEFT_SIDE,
    MAX_BLOCK_SIZE,
    MAX_ORDER,
    MAX_SHIFT,
    MID_SIDE,
    SIDE_RIGHT,
    WINDOWS,
)
from rnnadpcm.format.kernels.rangecoder import bit_length
from rnnadpcm.runtime.lanes import Array, Record, inline, kernel

TAPER_SHARES = (4, 12)
"""Windows 0 and 1 are Tukey's, and rise over this part of a block: libFLAC's at its default and at its best."""
HALF_PI = 1.5707963267948966
LARGEST_FIT = 32768.0


@inline
def fold(number: int) -> int:
    """0, -1, 1, -2... become 0, 1, 2, 3..."""
    return (number << 1) ^ (number >> 63)


@inline
def unfold(number: int) -> int:
    return (number >> 1) ^ -(number & 1)


@kernel
def size_bits(code: int) -> int:
    """The width of a block size that is written out after the frame's number."""
    return 8 if code == 6 else 16 if code == 7 else 0


@kernel
def rate_bits(code: int) -> int:
    return 8 if code == 12 else 16 if code == 13 or code == 14 else 0


@kernel
def block_size(code: int, written: int) -> int:
    """Or 0 for the reserved code."""
    if code < 2:
        return 192 * code
    return 144 << code if code < 6 else written + 1 if code < 8 else 1 << code


@kernel
def channel_count(assignment: int) -> int:
    return assignment + 1 if assignment < LEFT_SIDE else 2 if assignment <= MID_SIDE else 0


@inline
def is_side(assignment: int, channel: int) -> bool:
    return assignment >= LEFT_SIDE and channel == int(assignment != SIDE_RIGHT)


@kernel
def take_signal(work: Record, samples: Array, channel: int, wasted: int, signal: Array) -> None:
    """What one subframe codes of some interleaved samples."""
    assignment = work.last[ASSIGNMENT]
    if is_side(assignment, channel):
        for t in range(len(signal)):
            signal[t] = (i64(samples[2 * t]) - samples[2 * t + 1]) >> wasted
    elif assignment == MID_SIDE:
        for t in range(len(signal)):
            signal[t] = (i64(samples[2 * t]) + samples[2 * t + 1]) >> 1 >> wasted
    else:
        own, stride = samples[channel:], u64(work.channels)
        for t in range(u64(len(signal))):
            signal[t] = i64(own[t * stride]) >> wasted


@inline
def coefficient_context(last_miss: int) -> int:
    return COEFFICIENT + min(bit_length(abs(last_miss)), COEFFICIENT_CONTEXTS - 1)


@kernel
def guess_rice(folded: Array, start: int, stop: int) -> int:
    total = 0
    for t in range(u64(start), u64(stop)):
        total += folded[t]
    return max(bit_length(total // max(stop - start, 1)) - 1, 0)


@kernel
def _window_at(window: int, size: int, t: int) -> f64:
    edge = min(t, size - 1 - t)
    if window == len(TAPER_SHARES):
        # FFmpeg's, which grows with the square of the distance from an edge.
        distance = f64(edge + 1) - 2 / f64(max(size - 1, 1))
        return distance * distance - 1
    taper = size // TAPER_SHARES[window] - 1
    if edge >= taper:
        return f64(1)
    angle = HALF_PI * f64(edge) / f64(taper)
    sine = f64(1)
    for n in range(12, 0, -2):
        sine = 1 - sine * (angle * angle) / f64(n * (n + 1))
    return (sine * angle) * (sine * angle)


@kernel
def _correlate(work: Record, signal: Array, floats: Array, window: int, order: int) -> None:
    size, weights, windowed = len(signal), floats[window * MAX_BLOCK_SIZE :], floats[WINDOWS * MAX_BLOCK_SIZE :]
    if work.window_sizes[window] != size:
        work.window_sizes[window] = size
        for t in range(size):
            weights[t] = _window_at(window, size, t)
    for t in range(u64(size)):
        windowed[t] = f64(signal[t]) * weights[t]
    for t in range(size, size + MAX_ORDER + 4):
        windowed[t] = 0
    # Four lags a pass, so that the additions of one need not wait for each other.
    for lag in range(0, order + 1, 4):
        later, first, second, third, fourth = windowed[lag:], 0.0, 0.0, 0.0, 0.0
        for t in range(u64(size)):
            first += windowed[t] * later[t]
            second += windowed[t] * later[t + u64(1)]
            third += windowed[t] * later[t + u64(2)]
            fourth += windowed[t] * later[t + u64(3)]
        sums = work.correlations[lag:]
        sums[0], sums[1], sums[2], sums[3] = first, second, third, fourth


@kernel
def fit_predictor(work: Record, signal: Array, floats: Array, window: int, order: int) -> None:
    """Levinson's recursion, into `work.fitted`. Reflections under 1 keep every value finite."""
    _correlate(work, signal, floats, window, order)
    correlations, fitted = work.correlations, work.fitted
    error = correlations[0]
    for m in range(order):
        unexplained = correlations[m + 1]
        for i in range(m):
            unexplained -= fitted[i] * correlations[m - i]
        reflection = unexplained / error if abs(unexplained) < error else 0.0
        for i in range((m + 1) // 2):
            near, far = fitted[i], fitted[m - 1 - i]
            fitted[i], fitted[m - 1 - i] = near - reflection * far, far - reflection * near
        fitted[m] = reflection
        error *= 1 - reflection * reflection


@kernel
def guess_shift(work: Record, order: int, precision: int) -> int:
    """The largest with which the fitted coefficients stay within their precision."""
    largest, shift = 0.0, MAX_SHIFT
    for i in range(order):
        largest = max(largest, abs(work.fitted[i]))
    while shift and largest * f64(1 << shift) >= f64(1 << (precision - 1)):
        shift -= 1
    return shift


@kernel
def guess_coefficients(work: Record, order: int, shift: int) -> None:
    """Round the fitted coefficients into `work.guesses`, each with the error of those before it."""
    carried = 0.0
    for i in range(order):
        carried += min(max(work.fitted[i] * f64(1 << shift), -LARGEST_FIT), LARGEST_FIT)
        work.guesses[i] = int(carried + (0.5 if carried >= 0 else -0.5))
        carried -= f64(work.guesses[i])
