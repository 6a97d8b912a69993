"""The noise plan: for each 20 ms segment, the spectrum that the coding error should have. Encoder only."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rnnadpcm.encoder.kernels.memory import MASKING, SHAPING_TAPS
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.model import WIDE_FROM_HZ
from rnnadpcm.runtime.arrays import F8, Doubles, Floats
from rnnadpcm.runtime.loader import Kernel

FIT_FILTERS = Kernel("rnnadpcm.encoder.kernels.filter_fit", "fit_filters", (F8, F8, F8))
_WANT_NOISE = Kernel("rnnadpcm.encoder.kernels.masking", "want_noise", (MASKING, *[F8] * 8))
SEGMENTS_A_SECOND = 50
WINDOW_SEGMENTS = 1.6
"""That is 32 ms, and a power of two at 8 and 16 kHz. Neither 1.2 nor 2 was clearly better."""
BANDS = 32
"""Twice the shaping filter's taps: it could not follow more."""
TILT_KNOTS_HZ = (0, 300, 700, 1400, 2500, 4000, 8000)
"""Where the noise's tilt is fitted: about an octave apart."""
LOUD_BIAS_FROM = -2.7
"""A coarseness just past the default's."""


class Masking(NamedTuple):
    """How the noise follows the speech. Fitted to PESQ, Zimtohrli and SNR by `experiments.sound.fit`."""

    across_bands: float
    """The power to which a segment's spectrum is raised."""
    across_time: float
    """The power to which its loudness is raised."""
    bend: float
    """How much finer than that the loudest and the quietest segments are coded."""
    loud_bias: float
    """When bits are few, loud segments get this much more of them, for the waveform's sake."""
    floor_db: float
    """Speech this far under its level is given no finer noise."""
    widening: float
    """Tap k of the shaping filter is multiplied by this^k, or the search would hide a tone's error in its notch."""
    tilt_db: tuple[float, ...]


NARROW = Masking(0.553, 0.626, 0.0078, 0.076, -55.5, 0.846, (-6.5, -6.5, -3.5, 0.5, 4, 4.8, 5.2))
WIDE = Masking(0.535, 0.611, 0.0095, 0.009, -52, 0.905, (-13.5, -12.2, -8.4, -1.7, 1, 2.1, 4.8))


class NoisePlan(NamedTuple):
    segment_size: int
    shaping: Floats
    """Each segment's filter on past errors."""
    octaves: Doubles
    """The log2 of each segment's step, before the coarseness is added."""
    loud_biases: Doubles
    """What is added to that over the first octave of coarseness above LOUD_BIAS_FROM."""

    def octaves_at(self, coarseness: float) -> Doubles:
        return self.octaves + coarseness + self.loud_biases * min(max(coarseness - LOUD_BIAS_FROM, 0), 1)


def segment_size_at(rate: int) -> int:
    return max(round(rate / SEGMENTS_A_SECOND / BATCH), 1) * BATCH


def window_size(segment_size: int) -> int:
    return int(segment_size * WINDOW_SEGMENTS / 2) * 2


def white_plan(rate: int, levels: Doubles) -> NoisePlan:
    """White noise at a steady level, which gives the highest SNR."""
    segment_size, segments = segment_size_at(rate), len(levels)
    return NoisePlan(
        segment_size, np.zeros((segments, SHAPING_TAPS), np.float32), np.log2(levels) / 2, np.zeros(segments)
    )


def _barks(hz: Doubles) -> Doubles:
    """The ear's scale of frequency, in Schroeder's form."""
    return 6 * np.arcsinh(hz / 600)


class _Bands(NamedTuple):
    window: Floats
    starts: NDArray[np.intp]
    shares: Doubles
    """Of the whole spectrum's width."""
    speech_shares: Doubles
    """Of the width up to 8 kHz."""
    cosines: Doubles
    """From the bands' densities, with the tilt, to correlations."""
    masking: NDArray[Any]
    widening: Doubles


@functools.lru_cache(8)
def _bands(rate: int, segment_size: int, masking: Masking) -> _Bands:
    size = window_size(segment_size)
    window = np.hanning(size + 2)[1:-1]
    hz = np.linspace(0, rate / 2, size // 2 + 1)
    barks = _barks(hz)
    # Half of the bands are spread evenly in Hz, so that the filter can follow the top of the spectrum too.
    place = (barks / barks[-1] + hz / hz[-1]) / 2
    starts = np.flatnonzero(np.diff(np.minimum(place * BANDS // 1, BANDS - 1), prepend=-1))
    shares = np.diff(starts, append=len(hz)) / len(hz)
    speech = shares * (hz[starts] < TILT_KNOTS_HZ[-1])
    tilt = 10 ** (np.interp(hz, TILT_KNOTS_HZ, masking.tilt_db) / 10)
    tilt[[0, -1]] /= 2
    waves = np.cos(2 * np.pi * np.outer(hz / rate, np.arange(SHAPING_TAPS + 1))) * (tilt * 2 / size)[:, None]
    window /= np.sqrt(window @ window * len(hz))
    # Above 16 kHz, speech fills only a part of the spectrum, and is denser there by this factor.
    surplus = max(rate / 2 / TILT_KNOTS_HZ[-1], 1)
    floor = 10 ** (masking.floor_db / 10) * surplus
    numbers = masking.across_bands, masking.across_time, masking.bend, masking.loud_bias, floor, surplus
    return _Bands(
        window.astype(np.float32),
        starts,
        shares,
        speech / speech.sum(),
        np.add.reduceat(waves, starts),
        np.array([numbers], MASKING),
        np.power(masking.widening, np.arange(1, SHAPING_TAPS + 1)),
    )


def perceptual_plan(values: Floats, rate: int, segment_size: int, levels: Doubles) -> NoisePlan:
    """Noise that follows the speech part of the way, in time and in frequency."""
    masking = WIDE if rate >= WIDE_FROM_HZ else NARROW
    bands = _bands(rate, segment_size, masking)
    size = len(bands.window)
    padded = np.zeros(len(values) + 2 * size, np.float32)
    padded[(size - segment_size) // 2 :][: len(values)] = values
    segments = sliding_window_view(padded, size)[::segment_size][: len(levels)]
    spectra = np.fft.rfft((segments - segments.mean(axis=1, keepdims=True)) * bands.window)
    return plan_from_spectra(spectra, rate, segment_size, levels, masking)


def plan_from_spectra(
    spectra: NDArray[np.complexfloating[Any, Any]], rate: int, segment_size: int, levels: Doubles, masking: Masking
) -> NoisePlan:
    """Each spectrum is of `window_size` samples, and its squares add up to their power."""
    bands, count = _bands(rate, segment_size, masking), len(levels)
    powers = np.add.reduceat(spectra.real**2 + spectra.imag**2, bands.starts, axis=1).astype(np.float64, order="C")
    wanted, gains, loud_biases = np.zeros((count, SHAPING_TAPS + 1)), np.zeros(count), np.zeros(count)
    tables = bands.masking, bands.shares, bands.speech_shares, bands.cosines
    _WANT_NOISE(*tables, powers, levels, wanted, gains, loud_biases)
    taps, residuals = fit_filters(wanted)
    shaping = (taps * bands.widening).astype(np.float32)
    return NoisePlan(segment_size, shaping, np.log2(residuals * gains) / 2, loud_biases)


def fit_filters(correlations: Doubles) -> tuple[Doubles, Doubles]:
    """Each segment's prediction-error filter, less its leading 1, and the power that it leaves."""
    taps, residuals = np.zeros((len(correlations), SHAPING_TAPS)), np.zeros(len(correlations))
    FIT_FILTERS(correlations, taps, residuals)
    return taps, residuals
