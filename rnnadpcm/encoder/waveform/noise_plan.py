"""The noise plan: for each 20 ms segment, the spectrum that the coding error should have. Encoder only."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.kernels.memory import MASKING, PLAN_BANDS, SHAPING_TAPS
from rnnadpcm.format import tiles
from rnnadpcm.format.kernels.memory import BATCH
from rnnadpcm.format.model import WIDE_FROM_HZ
from rnnadpcm.runtime.arrays import F4, F8, I4, I8, Doubles, Floats, Integers, aligned_zeros
from rnnadpcm.runtime.loader import Kernel

FIT_FILTERS = Kernel("rnnadpcm.encoder.kernels.filter_fit", "fit_filters", (F8, F8, F8))
_WANT_NOISE = Kernel("rnnadpcm.encoder.kernels.masking", "want_noise", (MASKING, F4, F8, F8, F8))
_MEASURE_BANDS = Kernel("rnnadpcm.encoder.kernels.masking", "measure_bands", (F4, F4, I4, F4, I4, F4, F4, I8, F4))
SEGMENTS_A_SECOND = 50
WINDOW_SEGMENTS = 1.6
"""That is 32 ms, and a power of two at 8 and 16 kHz. Neither 1.2 nor 2 was clearly better."""
TILT_KNOTS_HZ = (0, 300, 700, 1400, 2500, 4000, 8000)
"""Where the noise's tilt is fitted: about an octave apart."""
LOUD_BIAS_FROM = -2.7
"""A coarseness near the default's."""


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


NARROW = Masking(0.536, 0.633, 0.0082, 0.058, -55.5, 0.835, (-7.5, -7.1, -3.7, -0.2, 3.3, 5.2, 7))
WIDE = Masking(0.488, 0.634, 0.0067, 0.041, -52, 0.892, (-15.2, -13.3, -8.4, -1.5, 1, 2.3, 5.7))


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


@functools.cache
def _window_size(segment_size: int) -> int:
    """The nearest that the transform is quick for."""
    return min(tiles.SIZES, key=lambda size: abs(size - segment_size * WINDOW_SEGMENTS))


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
    taper: Floats
    starts: NDArray[np.intp]
    widths: Integers
    masking: NDArray[Any]
    widening: Doubles


@functools.lru_cache(8)
def _bands(rate: int, size: int, masking: Masking) -> _Bands:
    hz = np.linspace(0, rate / 2, size // 2 + 1)
    barks = _barks(hz)
    # Half of the bands are spread evenly in Hz, so that the filter can follow the top of the spectrum too.
    place = (barks / barks[-1] + hz / hz[-1]) / 2
    starts = np.flatnonzero(np.diff(np.minimum(place * PLAN_BANDS // 1, PLAN_BANDS - 1), prepend=-1))
    widths = np.diff(starts, append=len(hz))
    speech = widths * (hz[starts] < TILT_KNOTS_HZ[-1])
    tilt = 10 ** (np.interp(hz, TILT_KNOTS_HZ, masking.tilt_db) / 10)
    tilt[[0, -1]] /= 2
    waves = np.cos(2 * np.pi * np.outer(hz / rate, np.arange(SHAPING_TAPS + 1))) * (tilt * 2 / size)[:, None]

    record, used = aligned_zeros(1, MASKING), len(starts)
    for name in "across_bands", "across_time", "bend", "loud_bias":
        record[name] = getattr(masking, name)
    # Above 16 kHz, speech fills only a part of the spectrum, and is denser there by this factor.
    record["surplus"] = max(rate / 2 / TILT_KNOTS_HZ[-1], 1)
    record["floor"] = 10 ** (masking.floor_db / 10) * record["surplus"]
    record["inverse_shares"][0, :used], record["speech_shares"][0, :used] = len(hz) / widths, speech / speech.sum()
    record["cosines"][0, :used, : SHAPING_TAPS + 1] = np.add.reduceat(waves, starts)
    taper = np.hanning(size + 2)[1:-1]
    taper /= np.sqrt(4 * np.square(taper).sum() * len(hz))
    widening = np.power(masking.widening, np.arange(1, SHAPING_TAPS + 1))
    return _Bands(taper.astype(F4), starts, widths.astype(I4), record, widening)


def perceptual_plan(values: Floats, rate: int, segment_size: int, levels: Doubles) -> NoisePlan:
    """Noise that follows the speech part of the way, in time and in frequency."""
    size, windows = _window_size(segment_size), -(-len(levels) // (2 * BATCH)) * 2 * BATCH
    bands = _bands(rate, size, WIDE if rate >= WIDE_FROM_HZ else NARROW)
    padded, powers = np.zeros(windows * segment_size + size, F4), np.empty((windows, len(bands.widths)), F4)
    padded[max(size - segment_size, 0) // 2 :][: len(values)] = values
    work, hop = aligned_zeros(4 * size * BATCH, F4), np.array([segment_size], I8)
    _MEASURE_BANDS(*tiles.tables(size), bands.taper, bands.widths, work, padded, hop, powers)
    return _plan(bands, powers[: len(levels)], segment_size, levels)


def plan_from_spectra(
    spectra: NDArray[np.complexfloating[Any, Any]], rate: int, segment_size: int, levels: Doubles, masking: Masking
) -> NoisePlan:
    """Each spectrum is of an even number of samples, and its squares add up to their power."""
    bands = _bands(rate, 2 * (spectra.shape[1] - 1), masking)
    return _plan(bands, np.add.reduceat(spectra.real**2 + spectra.imag**2, bands.starts, axis=1), segment_size, levels)


def _plan(bands: _Bands, powers: NDArray[np.floating], segment_size: int, levels: Doubles) -> NoisePlan:
    count = len(levels)
    ratios, wanted = np.zeros((count, PLAN_BANDS), F4), np.empty((count, SHAPING_TAPS + 1))
    ratios[:, : powers.shape[1]] = powers / levels[:, None]
    gains, loud_biases = np.empty(count), np.empty(count)
    _WANT_NOISE(bands.masking, ratios, wanted, gains, loud_biases)
    taps, residuals = fit_filters(wanted)
    shaping = (taps * bands.widening).astype(F4)
    return NoisePlan(segment_size, shaping, np.log2(residuals * gains * levels) / 2, loud_biases)


def fit_filters(correlations: Doubles) -> tuple[Doubles, Doubles]:
    """Each segment's prediction-error filter, less its leading 1, and the power that it leaves."""
    taps, residuals = np.zeros((len(correlations), SHAPING_TAPS)), np.zeros(len(correlations))
    FIT_FILTERS(correlations, taps, residuals)
    return taps, residuals
