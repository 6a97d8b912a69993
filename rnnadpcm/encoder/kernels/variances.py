"""The power of each segment, without its offset. Only the encoder runs it."""

from numpy import float64 as f64

from rnnadpcm.runtime.lanes import Array, kernel


@kernel
def find_variances(samples: Array, variances: Array) -> None:
    """Of as many equal parts of the samples as there are `variances`."""
    for number in range(len(variances)):
        size = len(samples) // len(variances)
        part = samples[number * size : (number + 1) * size]
        # Measured from the first sample, the sums do not cancel under a large offset.
        first, total, squares = f64(part[0]), 0.0, 0.0
        for n in range(len(part)):
            change = part[n] - first
            total, squares = total + change, squares + change * change
        variances[number] = max(squares - total * total / size, 0.0) / size
