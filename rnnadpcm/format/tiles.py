"""A signal as tiles of time and frequency: their powers, and the signal that gains and noise make of them.

With windows of `size` samples, tile j covers the samples from (j - 1/2) size to (j + 1) size.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.runtime.arrays import F4, I4, I8, U1, Floats, Integers, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

BAND_EDGES = (
    *(0, 2, 4, 6, 8, 11, 14, 18, 22, 27, 32, 38, 44, 50, 56, 62, 68, 74, *range(80, 160, 8), 160, 176, 192),
    *(208, 224, 240, 256, 288, 320, 352, 384, 416, 480, 640, 1024, 2048, 4096),
)
"""In bins, which are about 50 Hz wide. Bands widen as the ear's do, but more slowly, since a band's fill is flat."""
SIZE_UNIT = 32
SIZES = tuple(sorted(odd * SIZE_UNIT << bits for odd in range(1, 16, 2) for bits in range(10) if odd << bits <= 512))
"""The sizes of window. A large odd factor would make the transform slow."""

_MODULE = "rnnadpcm.format.kernels.tiles"
_MAKE_NOISE = Kernel(_MODULE, "make_noise", (F4,))
_ANALYSE = Kernel(_MODULE, "analyse", (F4, F4, I4, I4, F4, F4, U1, F4, F4))
_SYNTHESISE = Kernel(_MODULE, "synthesise", (F4, F4, I4, I4, F4, F4, F4, F4, F4, I8, F4))
_NOISE_LENGTH = 4096 + BATCH
_TAYLOR_TERMS = 20

Flags = NDArray[np.bool_]


class Spectra(NamedTuple):
    bins: Floats
    """By group, part (real or imaginary), bin and tile."""
    window_powers: Floats
    """By tile, window and band. White noise has its variance in every band."""

    @property
    def powers(self) -> Floats:
        """By tile and band."""
        return (self.window_powers[:, 0] + self.window_powers[:, 1]) * np.float32(0.5)


def tile_count(samples: int, size: int) -> int:
    return -(-(samples + size // 2) // size)


@functools.cache
def band_widths(size: int) -> Integers:
    bins = np.minimum(np.arange(size // 2 + 1), size // 2 - 1)
    return np.bincount(np.searchsorted(BAND_EDGES, bins, "right") - 1).astype(I4)


@functools.cache
def tables(size: int) -> tuple[Floats, Floats, Integers]:
    """Cosines and sines of multiples of pi / size, from their series so that they are the same everywhere."""
    angles = np.arange(2 * size) * (np.pi / size)
    cosines = sines = np.ones(2 * size)
    for n in range(2 * _TAYLOR_TERMS, 0, -2):
        cosines = 1 - cosines * (angles * angles) / (n * (n - 1))
        sines = 1 - sines * (angles * angles) / (n * (n + 1))
    order = np.zeros(1, I4)
    while size % (2 * len(order)) == 0:
        order = np.concatenate([2 * order, 2 * order + 1])
    cosines, sines = np.rint(np.stack([cosines, sines * angles]) * 2**24) / 2**24 + 0.0
    return cosines.astype(F4), sines.astype(F4), order


@functools.cache
def _noise() -> Floats:
    noise = np.zeros(_NOISE_LENGTH, F4)
    _MAKE_NOISE(noise)
    return noise


def _blank(groups: int, size: int) -> Floats:
    return np.zeros(groups * BATCH * size + size // 2, F4)


def analyse(signal: Floats, size: int, wanted: Flags) -> Spectra:
    """The first `len(wanted)` tiles. Those that are not wanted may be left as zeros."""
    groups, widths = -(-len(wanted) // BATCH), band_widths(size)
    padded = _blank(groups, size)
    kept = signal[: len(padded) - size // 2]
    padded[size // 2 :][: len(kept)] = kept
    bins = aligned_zeros(groups * 2 * size * BATCH, F4).reshape(groups, 2, size, BATCH)
    powers = np.zeros((len(wanted), 2, len(widths)), F4)
    _ANALYSE(*tables(size), widths, aligned_zeros(2 * size * BATCH, F4), padded, wanted.view(U1), bins, powers)
    return Spectra(bins, powers)


def synthesise(spectra: Spectra, size: int, gains: Floats, fills: Floats, seed: int = 0) -> Floats:
    """The signal at the rate of this `size`.

    `gains` multiply the powers, by tile and band. `fills` are powers of noise to add, by tile, window and band.
    """
    signal, widths = _blank(len(spectra.bins), size), band_widths(size)
    assert gains.shape == fills.shape[::2] == (len(spectra.window_powers), len(widths))
    work = aligned_zeros(4 * size * BATCH, F4)
    _SYNTHESISE(*tables(size), widths, work, spectra.bins, gains, fills, _noise(), np.array([seed], I8), signal)
    return signal[size // 2 :]


def resample(spectra: Spectra, size: int) -> Floats:
    gains = np.ones((len(spectra.window_powers), len(band_widths(size))), F4)
    return synthesise(spectra, size, gains, np.zeros((len(gains), 2, gains.shape[1]), F4))
