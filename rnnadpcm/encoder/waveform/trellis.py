"""Choosing a channel's values on a trellis. Its points do not move with the prediction, so no predictor runs."""

import functools
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.encoder.kernels.memory import SHAPING_TAPS, TRELLIS_SEGMENT, trellis_memory
from rnnadpcm.encoder.waveform.noise_plan import fit_filters
from rnnadpcm.format.grids import TRELLISES, Quantizer
from rnnadpcm.runtime.arrays import F4, F8, I8, U1, Doubles, Floats, aligned_zeros
from rnnadpcm.runtime.loader import Kernel


class Pricing(NamedTuple):
    """How the search expects the predictor to do. Fitted to PESQ, Zimtohrli and SNR by `experiments.sound.fit`."""

    weight: float
    """The price of a miss of one deviation, in squared steps of error."""
    noise: float
    """The white noise through which the predictor sees the speech, in squared steps."""
    floor: float
    """What it is expected to miss by in any case, in squared steps."""


_CORRELATE = Kernel("rnnadpcm.encoder.kernels.correlations", "correlate_windows", (F4, F4, F4, F8))
_FIND_STABLE = Kernel("rnnadpcm.encoder.kernels.filter_fit", "find_stable", (F8, U1))
PRICING = Pricing(0.037, 0.1, 0.139)
FINEST_STEP = 1 / 8
"""With a finer one, float32 could not tell a loud sample's neighbouring points well apart."""
SLOWEST_DECAY = 0.995
"""Of an error that is fed back, from one sample to the next."""
EXACT_WEIGHT = 1e4
"""Far above what a path could gain elsewhere by taking any point but the nearest."""


def bits_for(variances: Doubles) -> Doubles:
    """About what a sample takes in each segment, for errors of these variances in squared steps."""
    return np.log2(1 + 12 * variances) / 2


class Outlook:
    """A linear predictor for each segment, which stands in for the real one."""

    def __init__(self, values: Floats, size: int) -> None:
        count = -(-len(values) // size)
        padded = np.zeros((count + 1) * size, F4)
        padded[size // 2 :][: len(values)] = values
        self._correlations = np.empty((count, SHAPING_TAPS + 1))
        _CORRELATE(padded, _taper(2 * size), aligned_zeros(2 * size + SHAPING_TAPS, F4), self._correlations)

    def at(self, steps: Floats) -> tuple[Doubles, Doubles]:
        """Each segment's prediction-error filter, and the variance of its errors in squared steps."""
        correlations, powers = self._correlations.copy(), np.square(steps, dtype=np.float64)
        correlations[:, 0] += PRICING.noise * powers
        whitening, residuals = fit_filters(correlations)
        return whitening, residuals / powers

    def bits(self, steps: Floats) -> float:
        """About what a sample will take, though never under a half."""
        return float(bits_for(self.at(steps)[1]).mean())


@functools.lru_cache(8)
def _taper(size: int) -> Floats:
    taper = np.hanning(size + 2)[1:-1]
    return np.asarray(taper / np.sqrt(np.square(taper).sum()), F4)


def _states(checks: tuple[int, int]) -> int:
    return 1 << checks[0].bit_length() - 1


@functools.cache
def _kernel(checks: tuple[int, int]) -> Kernel:
    dtypes = trellis_memory(_states(checks)), TRELLIS_SEGMENT, I8, F4, F4
    return Kernel("rnnadpcm.encoder.kernels.trellis", "search_trellis", dtypes)


KERNELS = [_kernel(checks) for checks in TRELLISES[1:]]


@functools.cache
def _branches(checks: tuple[int, int]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each state's half step, and its index's parity for both choices.

    Choices filtered by one check give the parities, and by the other the half steps, which then pass both checks.
    """
    registers = range(2 * _states(checks))
    parities, halves = (np.array([(register & check).bit_count() % 2 for register in registers]) for check in checks)
    return halves[::2] / 2, parities.reshape(-1, 2).T


def nearest_path(values: Floats, quantizer: Quantizer, shaping: Floats, outlook: Outlook, edges: list[int]) -> Floats:
    """The values to code. The trellis starts afresh at each strand's edge."""
    coarse, (whitening, variances) = quantizer.steps > quantizer.exact_up_to, outlook.at(quantizer.steps)
    prices = PRICING.weight / (variances + PRICING.floor) * coarse
    # Errors are fed back through a blend of the two filters. On a pure tone that can be unstable, so bits go unpriced.
    blend, stable = (shaping + prices[:, None] * whitening) / (1 + prices[:, None]), np.ones(len(prices), U1)
    _FIND_STABLE(blend / SLOWEST_DECAY ** np.arange(1, SHAPING_TAPS + 1), stable)
    prices *= stable
    segments = aligned_zeros(len(coarse), TRELLIS_SEGMENT)
    segments["shaping"], segments["whitening"] = shaping * coarse[:, None], whitening
    segments["step"], segments["coarse"], segments["pull"] = quantizer.steps, coarse, prices / (1 + prices)
    segments["weight"] = np.where(coarse, 1 + prices, EXACT_WEIGHT)
    search, points = _kernel(quantizer.checks), np.empty(len(values), F4)
    for start, stop in pairwise(edges):
        work = aligned_zeros(1, search.dtypes[0])
        work["halves"], work["parities"] = _branches(quantizer.checks)
        search(work, segments, np.array([quantizer.segment_size, start], I8), values[start:stop], points[start:stop])
    points *= quantizer.sample_steps(len(values))
    return points
