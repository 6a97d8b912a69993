"""From a signal to the spectra of its tiles, and back. 16 tiles go through together, one in each lane.

A tile is two windows that overlap by half. The first is the real part of one transform, the second its imaginary part.
A signal holds whole groups of tiles and one more hop. `widths` gives the bins of each band, up to half the size.
"""

from numpy import float32 as f32

from rnnadpcm.format.kernels.fourier import transform
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.kernels.rows import add_windows, lanes_at, store_at, take_windows
from rnnadpcm.runtime.lanes import Array, Vector, batch, inline, kernel, root, window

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
    widths: Array,
    work: Array,
    signal: Array,
    wanted: Array,
    spectra: Array,
    powers: Array,
) -> None:
    """Transform the groups that hold a `wanted` tile, and give their powers by tile, window and band."""
    size = len(sines) // 2
    for first in range(0, len(wanted), BATCH):
        tiles, busy = min(len(wanted) - first, BATCH), False
        for tile in range(tiles):
            busy |= wanted[first + tile] != 0
        if not busy:
            continue
        take_windows(signal, first * size, size, size, work, 0)
        take_windows(signal, first * size + size // 2, size, size, work, size)
        for n in range(size):
            store_at(work, n, lanes_at(work, n) * sines[n])
            store_at(work, size + n, lanes_at(work, size + n) * sines[n])
        real, imaginary = spectra[2 * first * size :], spectra[(2 * first + BATCH) * size :]
        transform(work, real, imaginary, cosines, sines, order)
        add_up_bands(real, imaginary, size, widths, work)
        for cell in range(2 * len(widths)):
            store_at(work, cell, lanes_at(work, cell) / f32(2 * size * widths[cell % len(widths)]))
        give_cells(work, tiles, 2 * len(widths), powers[2 * first * len(widths) :])


@kernel
def add_up_bands(real: Array, imaginary: Array, size: int, widths: Array, sums: Array) -> None:
    """Make a row of `sums` for each band of the first windows, and then of the second: four times its energy."""
    k = 0
    for band in range(len(widths)):
        first, second = batch(0), batch(0)
        for _ in range(widths[band]):
            mirror = size - k if k else 0
            x, y = lanes_at(real, k), lanes_at(imaginary, k)
            u, v = lanes_at(real, mirror), lanes_at(imaginary, mirror)
            first = first + ((x + u) * (x + u) + (y - v) * (y - v))
            second = second + ((x - u) * (x - u) + (y + v) * (y + v))
            k += 1
        store_at(sums, band, first)
        store_at(sums, len(widths) + band, second)


@inline
def give_cells(rows: Array, tiles: int, cells: int, table: Array) -> None:
    """From a row for each cell to a table that has the cells of each tile together."""
    for tile in range(tiles):
        for cell in range(cells):
            table[tile * cells + cell] = rows[cell * BATCH + tile]


@inline
def _take_cells(table: Array, cells: int, rows: Array) -> None:
    """The way back, with zeros for the tiles past the table's end."""
    for cell in range(cells):
        store_at(rows, cell, batch(0))
    for tile in range(min(len(table) // cells, BATCH)):
        for cell in range(cells):
            rows[cell * BATCH + tile] = table[tile * cells + cell]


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
    widths: Array,
    work: Array,
    spectra: Array,
    gains: Array,
    fills: Array,
    noise: Array,
    seeds: Array,
    signal: Array,
) -> None:
    """Add to `signal` the tiles of `spectra` and noise.

    `gains` multiply the powers by tile and band, and `fills` are the noise's powers by tile, window and band.
    `spectra` may be of another size, which changes the sample rate.
    """
    size, bands, state = len(sines) // 2, len(widths), seeds[0]
    groups = len(signal) // (BATCH * size)
    source_size = len(spectra) // (2 * BATCH * groups)
    shared_bins = size // 2 + 1 if source_size == size else min(size, source_size) // 2
    real, imaginary, scale = work[2 * size * BATCH :], work[3 * size * BATCH :], f32(source_size)
    for group in range(groups):
        source, k = spectra[2 * group * source_size * BATCH :], 0
        _take_cells(gains[group * BATCH * bands :], bands, real)
        _take_cells(fills[group * BATCH * 2 * bands :], 2 * bands, imaginary)
        for band in range(bands):
            gain = root(lanes_at(real, band)) / scale
            first_fill = root(lanes_at(imaginary, band) / (scale + scale))
            second_fill = root(lanes_at(imaginary, bands + band) / (scale + scale))
            for _ in range(widths[band]):
                earlier = _next_state(state)
                state = _next_state(earlier)
                (a, b), (c, d) = _draw(noise, earlier, first_fill), _draw(noise, state, second_fill)
                x, y, u, v = a - d, c + b, a + d, c - b
                if k < shared_bins:
                    mirror = source_size - k if k else 0
                    x, y = x + lanes_at(source, k) * gain, y + lanes_at(source, source_size + k) * gain
                    u, v = u + lanes_at(source, mirror) * gain, v + lanes_at(source, source_size + mirror) * gain
                # With the real and imaginary parts swapped on both sides, the transform is the inverse one.
                mirror = size - k if k else 0
                store_at(work, mirror, v)
                store_at(work, size + mirror, u)
                store_at(work, k, y)
                store_at(work, size + k, x)
                k += 1
        transform(work, imaginary, real, cosines, sines, order)
        for n in range(size):
            store_at(real, n, lanes_at(real, n) * sines[n])
            store_at(imaginary, n, lanes_at(imaginary, n) * sines[n])
        add_windows(signal, group * BATCH * size, size, size, real)
        add_windows(signal, group * BATCH * size + size // 2, size, size, imaginary)
