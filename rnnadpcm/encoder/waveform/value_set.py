"""Whether audio uses so few of the possible values, as G.711 does, that listing them pays."""

import math
from typing import NamedTuple

import numpy as np

from rnnadpcm.format.grids import SetGrid
from rnnadpcm.runtime.arrays import Floats

NEW_GAP_BITS = 4
"""About what the list's code spends on learning a size of gap, beyond the gap's own Elias code."""
COST_MARGIN = 1.25
"""The list's adaptive code does not quite reach the gaps' entropy."""
LEAST_SAVED_BITS = 0.02
"""Looking values up is slower than rounding, and not worth it for less than this a sample."""
GLANCE_SAMPLES = 512


class ValueSet(NamedTuple):
    grid: SetGrid | None = None
    saved_bits: float = 0
    """A sample, against coding on all multiples of the unit."""


def most_saved_bits(values: Floats, unit: int) -> float:
    """A quick look, which errs on the high side: a few of the values lie further apart than all of them do."""
    some = np.sort(values[:: len(values) // GLANCE_SAMPLES + 1])
    gaps = some[1:] - some[:-1]
    return float(np.log2(gaps[gaps > 0]).mean()) - unit if gaps.any() else math.inf


def find_value_set(values: Floats, unit: int | None) -> ValueSet:
    distinct, counts = np.unique(values, return_counts=True)
    if unit is None or len(distinct) < 2:
        return ValueSet()
    integers = (distinct * 2.0**-unit).astype(np.int64)
    gaps = np.diff(integers)
    widths = np.concatenate([gaps[:1], (gaps[1:] + gaps[:-1]) / 2, gaps[-1:]])
    shares = np.unique(gaps, return_counts=True)[1]
    cost = (shares * np.log2(len(gaps) / shares)).sum() + len(shares) * (2 * math.log2(gaps.max()) + NEW_GAP_BITS)
    saved = float((counts * np.log2(widths)).sum() - COST_MARGIN * cost) / len(values)
    return ValueSet(SetGrid(unit, integers), saved) if saved > LEAST_SAVED_BITS else ValueSet()
