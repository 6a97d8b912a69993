"""From a signal to the spectra of its tiles, and back. 16 tiles go through together, one in each lane.

A tile is two windows that overlap by half. The first is the real part of one transform, the second its imaginary part.
A signal holds whole groups of tiles and one more hop. `bands` gives the band of each bin.
"""

from rnnadpcm.format.kernels.fourier import lanes_at, store_at, transform
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.lanes import Array, batch, kernel, window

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
    """Transform the listed groups, and add up their energies by group, band and tile."""
    size, band_count = len(bands), bands[len(bands) // 2] + 1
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
        for k in range(size):
            x, y, at = lanes_at(real, k), lanes_at(imaginary, k), group * band_count + bands[k]
            store_at(energies, at, lanes_at(energies, at) + (x * x + y * y))


@kernel
def synthesise(
    cosines: Array,
    sines: Array,
    order: Array,
    work: Array,
    bands: Array,
    sources: Array,
    spectra: Array,
    gains: Array,
    fills: Array,
    noise: Array,
    seeds: Array,
    signal: Array,
) -> None:
    """Add to `signal` the tiles whose bin k is bin `sources[k]` of `spectra` times a gain, plus noise times a fill.

    A negative source is none. `spectra` may be of another size, which changes the sample rate.
    """
    size, band_count, state = len(bands), bands[len(bands) // 2] + 1, seeds[0]
    groups = len(signal) // (BATCH * size)
    source_size = len(spectra) // (2 * BATCH * groups)
    real, imaginary = work[2 * size * BATCH :], work[3 * size * BATCH :]
    for group in range(groups):
        for k in range(size):
            state = _next_state(state)
            at = group * band_count + bands[k]
            x = window(noise, state >> (32 - _PLACE_BITS), batch(0)) * lanes_at(fills, at)
            y = window(noise, (state >> (32 - 2 * _PLACE_BITS)) % (1 << _PLACE_BITS), batch(0)) * lanes_at(fills, at)
            if sources[k] >= 0:
                x = x + lanes_at(spectra, 2 * group * source_size + sources[k]) * lanes_at(gains, at)
                y = y + lanes_at(spectra, (2 * group + 1) * source_size + sources[k]) * lanes_at(gains, at)
            # With the real and imaginary parts swapped on both sides, the transform is the inverse one.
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
