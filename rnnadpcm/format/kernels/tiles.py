"""From a signal to the spectra of its tiles, and back. 16 tiles go through together, one in each lane.

A tile is two windows that overlap by half. The first is the real part of one transform, the second its imaginary part.
A signal holds whole groups of tiles and one more hop. `bands` gives the band of each bin up to half the size.
"""

from rnnadpcm.format.kernels.fourier import lanes_at, store_at, transform
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.lanes import Array, Vector, inline, kernel, window

_MULTIPLIER, _INCREMENT = 1664525, 1013904223
"""Of a linear congruential generator modulo 2^32, from Numerical Recipes."""
_PLACE_BITS = 12


@kernel
def _next_state(state: int) -> int:
    return (state * _MULTIPLIER + _INCREMENT) & 0xFFFFFFFF


@kernel
def make_noise(noise: Array) -> None:
    """Fill a table with 1 and -1."""
    state = 0
    for n in range(len(noise)):
        state = _next_state(state)
        noise[n] = 1 - 2 * (state >> 31)


@kernel
def analyse(
    cosines: Array,
    sines: Array,
    order: Array,
    work: Array,
    bands: Array,
    signal: Array,
    groups: Array,
    spectra: Array,
    energies: Array,
) -> None:
    """Transform the listed groups, and add up their energies by group, band, window and tile."""
    size, band_count = 2 * (len(bands) - 1), bands[-1] + 1
    for group in groups:
        for tile in range(BATCH):
            start = (group * BATCH + tile) * size
            first, second = signal[start:], signal[start + size // 2 :]
            for n in range(size):
                work[n * BATCH + tile] = first[n]
                work[(size + n) * BATCH + tile] = second[n]
        for n in range(size):
            store_at(work, n, lanes_at(work, n) * sines[n])
            store_at(work, size + n, lanes_at(work, size + n) * sines[n])
        real, imaginary = spectra[2 * group * size * BATCH :], spectra[(2 * group + 1) * size * BATCH :]
        transform(work, real, imaginary, cosines, sines, order)
        for k in range(len(bands)):
            mirror, at = size - k if k else 0, 2 * (group * band_count + bands[k])
            x, y = lanes_at(real, k), lanes_at(imaginary, k)
            u, v = lanes_at(real, mirror), lanes_at(imaginary, mirror)
            store_at(energies, at, lanes_at(energies, at) + ((x + u) * (x + u) + (y - v) * (y - v)))
            store_at(energies, at + 1, lanes_at(energies, at + 1) + ((x - u) * (x - u) + (y + v) * (y + v)))


@inline
def _draw(noise: Array, state: int, fill: Vector) -> tuple[Vector, Vector]:
    """The real and the imaginary part of a bin of noise, from two places in the table."""
    first, second = state >> (32 - _PLACE_BITS), (state >> (32 - 2 * _PLACE_BITS)) % (1 << _PLACE_BITS)
    return window(noise, first, fill) * fill, window(noise, second, fill) * fill


@kernel
def synthesise(
    cosines: Array,
    sines: Array,
    order: Array,
    work: Array,
    bands: Array,
    spectra: Array,
    gains: Array,
    fills: Array,
    noise: Array,
    seeds: Array,
    signal: Array,
) -> None:
    """Add to `signal` the tiles of `spectra` times a gain for each band, and noise times a fill for each window too.

    `spectra` may be of another size, which changes the sample rate.
    """
    size, band_count, state = 2 * (len(bands) - 1), bands[-1] + 1, seeds[0]
    groups = len(signal) // (BATCH * size)
    source_size = len(spectra) // (2 * BATCH * groups)
    shared_bins = len(bands) if source_size == size else min(size, source_size) // 2
    real, imaginary = work[2 * size * BATCH :], work[3 * size * BATCH :]
    for group in range(groups):
        source = spectra[2 * group * source_size * BATCH :]
        for k in range(len(bands)):
            at, earlier = group * band_count + bands[k], _next_state(state)
            state = _next_state(earlier)
            a, b = _draw(noise, earlier, lanes_at(fills, 2 * at))
            c, d = _draw(noise, state, lanes_at(fills, 2 * at + 1))
            x, y, u, v = a - d, c + b, a + d, c - b
            if k < shared_bins:
                gain, mirror = lanes_at(gains, at), source_size - k if k else 0
                x, y = x + lanes_at(source, k) * gain, y + lanes_at(source, source_size + k) * gain
                u, v = u + lanes_at(source, mirror) * gain, v + lanes_at(source, source_size + mirror) * gain
            # With the real and imaginary parts swapped on both sides, the transform is the inverse one.
            mirror = size - k if k else 0
            store_at(work, mirror, v)
            store_at(work, size + mirror, u)
            store_at(work, k, y)
            store_at(work, size + k, x)
        transform(work, imaginary, real, cosines, sines, order)
        for n in range(size):
            store_at(real, n, lanes_at(real, n) * sines[n])
            store_at(imaginary, n, lanes_at(imaginary, n) * sines[n])
        for tile in range(BATCH):
            start = (group * BATCH + tile) * size
            first, second = signal[start:], signal[start + size // 2 :]
            for n in range(size):
                first[n] += real[n * BATCH + tile]
            for n in range(size):
                second[n] += imaginary[n * BATCH + tile]
