"""Confidence intervals for a mean over files."""

import functools
import math
import statistics
from collections.abc import Iterable

import numpy as np

CONFIDENCE = 0.95
_POINTS = 100_001
"""Enough for four digits of t."""


@functools.cache
def student_t(freedom: int) -> float:
    """The t within which CONFIDENCE of Student's distribution lies. SciPy is too much to install for one number."""
    # With t = sqrt(freedom) tan(angle), the angle's density is cos(angle)^(freedom - 1), over a finite range.
    angles = np.linspace(0, math.pi / 2, _POINTS)
    mass = np.cumsum(np.cos((angles[1:] + angles[:-1]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE * mass[-1], mass, angles[1:]))


def margin_of(figures: Iterable[float | None]) -> float | None:
    """Half the width of the interval around their mean. One figure has none."""
    known = [figure for figure in figures if figure is not None]
    return student_t(len(known) - 1) * statistics.stdev(known) / math.sqrt(len(known)) if len(known) > 1 else None
