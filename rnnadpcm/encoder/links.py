"""Finding the filter that best predicts a channel from an earlier one, by least squares on their spectra."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.neighbours import windows_of
from rnnadpcm.encoder.range_writer import RangeWriter
from rnnadpcm.encoder.waveform.scaling import silences, to_working
from rnnadpcm.format.grids import Kind, fold_signs
from rnnadpcm.format.links import MAX_GRID_BITS, MAX_INTEGER, MAX_TAP_BITS, Link
from rnnadpcm.format.scaling import FINEST_UNIT
from rnnadpcm.runtime.arrays import Doubles, Floats
from rnnadpcm.settings import Depth

Spectra = NDArray[np.complex128]

WINDOW = 2048
REACHES = (0, 12, 96, 384)
"""A gain, the delay between near microphones, and two lengths of a room's early echoes."""
_WITHIN_REACH = np.minimum(np.arange(WINDOW), WINDOW - np.arange(WINDOW)) <= np.array(REACHES)[:, None]
TAP_CODE_BITS = 2
"""About what a tap costs beyond the bits of its magnitude."""
TINY, TINY_FLOAT32 = 1e-100, 1e-37
SMOOTHED_BINS = 32
"""The predictor follows a spectrum about this closely, so the remainder's bits are judged on one as smooth."""
SOLVER_STEPS = 16
NEIGHBOURS = 2
"""How many of the channels before it are tried as a channel's source."""
GLANCE_WINDOWS, GLANCE_SIZE = 12, 1024
_GLANCE_TAPER = np.hanning(GLANCE_SIZE).astype(np.float32)
LEAST_KINSHIP = 0.03
"""Unrelated channels stay within a third of this."""
LEAST_SAVING = {True: 0.02, False: 1.5}
"""In bits a sample, without loss and with it. There the source's error passes through the filter and adds to the
remainder's own, which only a remainder about 9 dB down makes up for."""


class Linked(NamedTuple):
    link: Link
    data: bytes
    remainder: Floats
    saved_bits: float
    """A sample, if it is coded without loss."""


def find_link(samples: Floats, earlier: Mapping[int, Floats], depth: Depth, lossless: bool) -> Linked | None:
    """The best link to one of the `earlier` channels, if any is worth its bytes."""
    if len(samples) < GLANCE_SIZE or not earlier:
        return None
    kinship, source = max((_kinship(earlier[number], samples), number) for number in sorted(earlier)[-NEIGHBOURS:])
    if kinship < LEAST_KINSHIP:
        return None
    _, scaling, unit = to_working(samples, centred=False)
    finest = MAX_GRID_BITS if depth == "float" else int(depth) - 1
    grid_bits = min(scaling.shift - (unit if lossless and unit is not None else FINEST_UNIT), finest)
    if grid_bits < -MAX_GRID_BITS:
        return None
    scale = np.float64(2.0**grid_bits)
    saved_bits, tap_bits, taps = _fit(_spectra(earlier[source] * scale), _spectra(samples * scale), len(samples))
    link = Link(source, grid_bits, tap_bits, taps[::-1])
    remainder = samples - link.predict(earlier[source])
    fits = np.abs(remainder).max() < (
        min(MAX_INTEGER / scale, 1e38) if depth == "float" else min(MAX_INTEGER / scale, 1)
    )
    stays_silent = lossless or not any(remainder[a:b].any() for a, b in silences(samples).reshape(-1, 2).tolist())
    if saved_bits < LEAST_SAVING[lossless] or not fits or not stays_silent:
        return None
    return Linked(link, _packed(link), remainder.astype(np.float32), saved_bits)


def _packed(link: Link) -> bytes:
    writer = RangeWriter()
    writer.numbers(fold_signs([link.grid_bits, link.tap_bits, link.reach]))
    writer.numbers(fold_signs(link.taps))
    numbers = writer.finish()
    return bytes([Kind.LINKED, link.source]) + len(numbers).to_bytes(2, "little") + numbers


def _kinship(first: Floats, second: Floats) -> float:
    """A quick look at how steadily the two keep their phase at each frequency: 0 for strangers, 1 for copies."""
    count = min(GLANCE_WINDOWS, len(first) // (GLANCE_SIZE // 2) - 1)
    starts = np.arange(count) * (len(first) - GLANCE_SIZE) // max(count - 1, 1)
    windows = np.array([windows_of(np.ascontiguousarray(each), GLANCE_SIZE)[starts] for each in (first, second)])
    windows /= np.maximum(np.abs(windows).max(axis=2, keepdims=True), TINY_FLOAT32)
    spectra = np.fft.rfft(windows * _GLANCE_TAPER, norm="ortho")  # Only with a norm is it done in float32.
    crossed = spectra[0].conj() * spectra[1]
    phases = crossed * (1 / (np.abs(crossed) + TINY_FLOAT32))
    heard = int(phases.any(axis=1).sum())
    return (float(np.square(np.abs(phases.sum(axis=0))).mean()) - heard) / max(heard * (heard - 1), 1)


def _spectra(samples: Doubles) -> Spectra:
    """Scaled so that white noise has its own power in each bin."""
    windows = windows_of(np.pad(samples, (WINDOW // 2, WINDOW - 1)), WINDOW)[:: WINDOW // 2]
    taper = np.hanning(WINDOW)
    return np.fft.rfft(windows * (taper / math.sqrt(np.square(taper).sum())))[:, :-1]


def _powers(spectra: Spectra) -> Doubles:
    """By window and group of bins, with the noise of rounding to the grid."""
    parts = np.ascontiguousarray(spectra).view(np.float64).reshape(len(spectra), -1, 2 * SMOOTHED_BINS)
    powers: Doubles = np.einsum("wgb,wgb->wg", parts, parts) / SMOOTHED_BINS + 1 / 12
    return powers


def _fit(source: Spectra, target: Spectra, frames: int) -> tuple[float, int, NDArray[np.int64]]:
    """The bits a sample that the best filter saves, less its own, and its taps with their bits after the point."""
    source_powers, crossed, powers = source.real**2 + source.imag**2, source.conj() * target, _powers(target)
    left = powers
    for _ in range(2):
        # A bit is worth the same everywhere, so each error counts against the power that is left around it.
        weights = (1 / left).repeat(SMOOTHED_BINS, axis=1)
        auto, cross = np.einsum("wb,wb->b", weights, source_powers) + 1e-9, np.einsum("wb,wb->b", weights, crossed)
        left = _powers(target - cross / auto * source)

    # At this spacing, one more bit for each tap would save as many in the remainder as it costs.
    spacing = math.sqrt(12 / (frames * auto.mean() / len(source)))
    exact = _solve(auto, cross)
    most_bits = math.log2(MAX_INTEGER / max(np.abs(exact).max(), 1))
    tap_bits = int(max(min(0.5 - math.log2(spacing), most_bits, MAX_TAP_BITS), 0))
    taps = np.rint(exact * 2.0**tap_bits).clip(-MAX_INTEGER, MAX_INTEGER)
    costs = ((np.log2(np.abs(taps) + 1) + TAP_CODE_BITS) * _WITHIN_REACH).sum(axis=1) / frames
    responses = _responses(taps * 2.0**-tap_bits)
    savings = [np.log2(powers / _powers(target - response * source)).mean() / 2 for response in responses] - costs
    best = int(savings.argmax())
    kept = taps[best].take(np.arange(-REACHES[best], REACHES[best] + 1))
    return float(savings[best]), tap_bits, kept.astype(np.int64)


def _responses(taps: Doubles) -> Spectra:
    """Of rows of taps by lag, with the negative lags at the end."""
    return np.fft.rfft(taps)[:, :-1]


def _solve(auto: Doubles, cross: Spectra) -> Doubles:
    """The normal equations at each reach, by conjugate gradients. The unbounded filter preconditions them."""

    def taps_of(responses: Spectra) -> Doubles:
        taps: Doubles = np.fft.irfft(responses, WINDOW) * _WITHIN_REACH
        return taps

    def inner(first: Doubles, second: Doubles) -> Doubles:
        products: Doubles = np.einsum("rk,rk->r", first, second)[:, None] + TINY
        return products

    lack = taps_of(cross)
    taps, direction, previous = 0 * lack, 0 * lack, np.ones((len(lack), 1))
    for _ in range(SOLVER_STEPS):
        guess = taps_of(_responses(lack) / auto)
        size = inner(guess, lack)
        direction, previous = guess + size / previous * direction, size
        pushed = taps_of(_responses(direction) * auto)
        distance = size / inner(direction, pushed)
        taps, lack = taps + distance * direction, lack - distance * pushed
    return taps
