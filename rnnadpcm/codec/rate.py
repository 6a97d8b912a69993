"""Finding the coarseness, in octaves of step size, that meets a target for size or for SNR."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from rnnadpcm.model import WIDE_FROM_HZ
from rnnadpcm.settings import Tune

Result = TypeVar("Result")

FINEST, COARSEST = -32.0, 12.0
QUALITIES = (0, 5, 10)
COARSENESS = {
    ("perceptual", False): (-0.6, -2.6, -5.6),
    ("perceptual", True): (-0.6, -2.7, -5.6),
    ("snr", False): (-0.9, -3.0, -6.5),
    ("snr", True): (-0.9, -3.0, -6.5),
}
"""At QUALITIES, for each tuning and for narrow and wide bands."""
MAX_TRIES = 24


def coarseness_for(quality: float, tune: Tune, rate: int) -> float:
    return float(np.interp(quality, QUALITIES, COARSENESS[tune, rate >= WIDE_FROM_HZ]))


class Goal(NamedTuple):
    """A range for a measure that rises with coarseness."""

    low: float
    high: float
    slope: float
    """About how much it rises in an octave."""
    must_be_high: bool
    """Which end is a promise: the measure is at least `low`, or else it is at most `high`."""


class Found(NamedTuple):
    coarseness: float
    slope: float
    kept: bool
    """Whether the promise was kept."""


def home_in(
    attempt: Callable[[float], tuple[float, Result]], goal: Goal, coarseness: float, tries: int = MAX_TRIES
) -> tuple[Found, Result]:
    """The secant method, kept within a bracket. Returns the try nearest to the goal that keeps its promise.

    If none does, it returns the last. `Found.coarseness` is the best guess for a further try.
    """
    aim, slope, finer, coarser = (goal.low + goal.high) / 2, goal.slope, -math.inf, math.inf
    best: tuple[float, Result] | None = None
    previous: tuple[float, float] | None = None
    for tried in range(1, tries + 1):
        measure, result = attempt(coarseness)
        if (measure >= goal.low if goal.must_be_high else measure <= goal.high) and (
            best is None or abs(measure - aim) < best[0]
        ):
            best = abs(measure - aim), result
        if previous and abs(coarseness - previous[0]) > 0.05:
            slope = min(max((measure - previous[1]) / (coarseness - previous[0]), slope / 3), slope * 3)
        finer, coarser = (coarseness, coarser) if measure < aim else (finer, coarseness)
        previous, coarseness = (coarseness, measure), coarseness + min(max((aim - measure) / slope, -8), 8)
        if not finer < coarseness < coarser and coarser - finer < math.inf:
            coarseness = (finer + coarser) / 2
        coarseness = min(max(coarseness, FINEST), COARSEST)
        stuck = coarseness == previous[0] or (best is not None and tried >= 8)
        if goal.low <= measure <= goal.high or stuck:
            break
    return Found(coarseness, slope, best is not None), best[1] if best else result
