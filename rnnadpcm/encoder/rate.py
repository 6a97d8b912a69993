"""Finding the coarseness, in octaves of step size, that meets a target for size or for SNR."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from rnnadpcm.format.model import WIDE_FROM_HZ
from rnnadpcm.settings import Tune

Result = TypeVar("Result")

FINEST, COARSEST = -32.0, 12.0
QUALITIES = (0, 5, 10)
COARSENESS = {
    ("perceptual", False): (-0.7, -2.665, -5.55),
    ("perceptual", True): (-0.95, -2.9, -5.8),
    ("snr", False): (-0.85, -2.83, -6.1),
    ("snr", True): (-0.9, -2.97, -6.35),
}
"""At QUALITIES, for each tuning and for narrow and wide bands."""
SHIFTED_RATES, SHIFTS = (16000, 22050, 24000, 32000), (0, 0.07, 0.07, -0.262)
"""So that the default takes about the same bits at every rate above 16 kHz, with a split or without."""
MAX_TRIES = 24
SAME_OCTAVES = 0.005
"""Closer than this, two values of the coarseness give nearly the same steps."""


@functools.lru_cache(16)
def coarseness_for(quality: float, tune: Tune, rate: int) -> float:
    shift = np.interp(rate, SHIFTED_RATES, SHIFTS) if tune == "perceptual" else 0
    return float(np.interp(quality, QUALITIES, COARSENESS[tune, rate >= WIDE_FROM_HZ]) + shift)


class Goal(NamedTuple):
    """A range for a measure that rises with coarseness."""

    low: float
    high: float
    slope: float
    """About how much it rises in an octave."""
    must_be_high: bool
    """Which end is a promise: the measure is at least `low`, or else it is at most `high`."""

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def holds(self, measure: float) -> bool:
        return self.low <= measure <= self.high


def home_in(attempt: Callable[[float], tuple[float, Result]], goal: Goal, coarseness: float) -> tuple[float, Result]:
    """The secant method, kept within a bracket.

    Returns the best guess for a further try, and the try nearest to the goal that kept its promise, or else the last.
    """
    aim, slope, finer, coarser = goal.middle, goal.slope, -math.inf, math.inf
    best: tuple[float, Result] | None = None
    previous: tuple[float, float] | None = None
    tried: list[float] = []
    for _ in range(MAX_TRIES):
        measure, result = attempt(coarseness)
        tried.append(coarseness)
        if (measure >= goal.low if goal.must_be_high else measure <= goal.high) and (
            best is None or abs(measure - aim) < best[0]
        ):
            best = abs(measure - aim), result
        if previous and abs(coarseness - previous[0]) > 0.05:
            slope = min(max((measure - previous[1]) / (coarseness - previous[0]), slope / 3), slope * 3)
        finer, coarser = (coarseness, coarser) if measure < aim else (finer, coarseness)
        previous, coarseness = (coarseness, measure), coarseness + min(max((aim - measure) / slope, -8), 8)
        # At the finest scale the measure is jagged, and a closed bracket would hold on to one jag.
        if not finer < coarseness < coarser and 0.02 < coarser - finer < math.inf:
            coarseness = (finer + coarser) / 2
        # Nor should it go round among the same few.
        while any(abs(coarseness - each) < SAME_OCTAVES for each in tried):
            coarseness += math.copysign(SAME_OCTAVES, aim - measure)
        coarseness = min(max(coarseness, FINEST), COARSEST)
        stuck = coarseness == previous[0] or (best is not None and len(tried) >= MAX_TRIES // 2)
        if goal.holds(measure) or stuck:
            break
    return coarseness, best[1] if best else result
