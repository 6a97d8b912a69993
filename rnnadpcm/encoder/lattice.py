"""Choosing what the tops of a wide channel stand for.

Floats are often a converter's integers times some gain. Then the tops are those integers, and little remains.
Otherwise they are the highest 24 bits under the peak.
"""

import math

import numpy as np

from rnnadpcm.format.wide import SMALLEST, STRETCH, TOP_SCALE, Lattice, System, most_halvings
from rnnadpcm.runtime.arrays import Doubles

_NEAREST_VALUES = 4096
"""The step is first estimated from this many values near 0, where floats are finest."""
_REACH_GROWTH = 8
"""Each fit of the step is trusted to count the steps to values this many times further out."""
_FITS_WITHIN = 0.2
"""The root mean square distance from the lattice, in steps. Values that have nothing to do with it give 0.29."""
_OTHER_GAP = 1.02
"""A gap this many times the least is more than its rounding."""
_TRIAL_VALUES = 1024
_FEWEST_BITS, _USUAL_BITS, _TOP_BITS = 6, 18, 23
"""In the peak of a stretch's tops. Each change of step upsets the predictor, so it waits until they leave the range."""


def binary_lattice(values: Doubles, unit: int) -> Lattice:
    """The step follows the level only where a pause or a fade would leave the tops too few bits to predict from.

    It is never finer than 2^unit, the values' own finest bit.
    """
    peaks = np.maximum.reduceat(np.abs(values), range(0, len(values), STRETCH))
    finest = max(math.ldexp(1, min(unit, 0)), SMALLEST)
    step = max(math.ldexp(1, math.frexp(float(peaks.max()))[1] - _TOP_BITS), finest)
    halvings, now = [], 0
    for peak in peaks.tolist():
        bits = math.frexp(peak)[1] - math.frexp(step)[1] + 1
        if peak and not _FEWEST_BITS <= bits + now <= _TOP_BITS:
            now = 0 if bits >= _FEWEST_BITS else min(_USUAL_BITS - bits, most_halvings(step, finest))
        halvings.append(now)
    return Lattice(step, 0.0, np.array(halvings))


def find_lattice(values: Doubles, dtype: np.dtype[np.floating], system: System) -> Lattice | None:
    """The coarsest on which the values lie, but for their rounding to their system."""
    finest = 2.0 ** min(system.unit, 0)
    if finest >= SMALLEST and np.abs(values).max(initial=0) < finest * TOP_SCALE:
        return Lattice(finest)
    values = np.sort(values)
    values = values[np.diff(values, prepend=-np.inf) > 0]
    if len(values) < 2:
        return Lattice(1, float(values[0])) if len(values) and Lattice(1, values[0]).is_valid() else None
    middle = int(np.abs(values).argmin())
    gaps = np.diff(values[max(middle - _NEAREST_VALUES // 2, 0) : middle + _NEAREST_VALUES // 2])
    offset, least = float(values[middle]) + 0.0, float(gaps.min())
    rounding = finest + 2.0 ** (1 - system.precision) * float(np.abs(values).max())
    # Audio that was made louder as integers has no neighbours. Its gaps differ by the step.
    guesses = [gaps[gaps < 1.5 * least].mean(), gaps[gaps > _OTHER_GAP * least].min(initial=2 * least) - least]
    for guess in guesses:
        if step := _fit_step(values - offset, float(guess), rounding):
            trials = values[:: len(values) // _TRIAL_VALUES + 1]
            return _most_exact(trials, dtype, Lattice(step, offset), _refit(values, step))
    return None


def _fit_step(values: Doubles, step: float, rounding: float) -> float | None:
    """The step near this one whose multiples the values are, if there is one."""
    reach, furthest = 1, float(np.abs(values).max())
    if furthest >= step * TOP_SCALE or step < SMALLEST:
        return None
    while reach * step < furthest:
        reach *= _REACH_GROWTH
        step = _refit(values[np.abs(values) <= reach * step], step)
    counts = values / step
    return step if np.square(counts - np.rint(counts)).mean() <= min(_FITS_WITHIN, rounding / step) ** 2 else None


def _refit(values: Doubles, step: float) -> float:
    """By least squares, as a correction, which keeps the last bits of a float64."""
    counts = np.rint(values / step)
    return step + float((counts * (values - counts * step)).sum() / max(np.square(counts).sum(), 1))


def _most_exact(values: Doubles, dtype: np.dtype[np.floating], fitted: Lattice, plain_step: float) -> Lattice | None:
    """The true gain probably had no offset, and was a number of the samples' own type."""

    def hits(lattice: Lattice) -> int:
        tops = np.rint((values - lattice.offset) / lattice.step)
        exact = lattice.bases(tops).astype(dtype) == values
        return int(np.count_nonzero(exact & (np.abs(tops) < TOP_SCALE)))

    trials = [Lattice(float(dtype.type(plain_step))), Lattice(plain_step), fitted]
    return max(filter(Lattice.is_valid, trials), key=hits, default=None)
