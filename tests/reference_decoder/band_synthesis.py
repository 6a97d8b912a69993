"""format-envelope.md, "Gains and noise"."""

from itertools import islice

import numpy as np

from .arithmetic import clamp, f32, join, power, zeros
from .fourier import tile_tables, transform


def generator(state):
    while True:
        state = (1664525 * state + 1013904223) % 2**32
        yield state


NOISE = np.array([-1 if state >> 31 else 1 for state in islice(generator(0), 4112)], f32)


def synthesise(tiles, bands, S, L, seed):
    """Return `out`, from its element 0 on."""
    states = generator(seed)
    cos, sin = tile_tables(S)
    band_of = np.repeat(range(len(bands)), [len(band) for band in bands])
    out = zeros(len(tiles) * S + S // 2)  # It starts half a window early.
    for j, tile in enumerate(tiles):
        if j % 16 == 0:
            group_states = np.array(list(islice(states, 2 * len(band_of)))).reshape(-1, 2).T
        gains, fills = gains_and_fills(tile)

        # Eq. B8
        sizes = np.sqrt(fills[:, band_of] / (2 * L))
        a, c = NOISE[group_states // 2**20 + j % 16] * sizes
        b, d = NOISE[group_states // 2**8 % 4096 + j % 16] * sizes
        x, y, u, v = a - d, c + b, a + d, c - b

        if tile.live:
            # Eq. B9
            k = np.arange(L // 2 + (L == S))
            (X, Y), m, g = tile.spectrum, -k % L, np.sqrt(gains[band_of[k]]) / L
            for part, added in (x, X[k]), (y, Y[k]), (u, X[m]), (v, Y[m]):
                part[k] += added * g

        k = np.arange(S // 2 + 1)
        pair = zeros(2, S)
        pair[:, -k % S] = v, u
        pair[:, k] = y, x
        re, im = transform(*pair, cos, sin)
        out[j * S :][:S] += im * sin[:S]
        out[j * S + S // 2 :][:S] += re * sin[:S]
    return out[S // 2 :]


def gains_and_fills(tile):
    """Return the gain of each lower band, and for each window the fill of every band."""
    gains, fills = None, power(tile.levels)
    if tile.live:
        # Eq. B7
        d, difference = tile.decoded, tile.levels - tile.decoded
        change = difference - clamp(difference, -1 / 8, 1 / 8)
        boost = np.fmin(change, 2)
        gains, fills = power(boost), np.fmax(power(d + change) - power(d + boost), 0) * (3 / 4)
    return gains, np.array([join(fills, power(levels)) for levels in tile.upper_levels])
