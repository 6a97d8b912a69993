"""Choosing a channel's `Scaling`."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.runtime.arrays import Doubles, Floats

MIN_SILENCE = 64


class Working(NamedTuple):
    values: Floats
    scaling: Scaling
    unit: int | None
    """The largest power of two that divides every value, unless they are too fine for exact coding."""


def silences(samples: Floats) -> NDArray[np.int64]:
    silent = np.concatenate([[False], samples == 0, [False]])
    runs = np.flatnonzero(silent[1:] != silent[:-1]).reshape(-1, 2)
    return runs[runs[:, 1] - runs[:, 0] >= MIN_SILENCE].ravel()


def largest_unit(fine: Floats | Doubles) -> int | None:
    """The largest power of two that divides these numbers of the finest unit, or None if they are not whole."""
    if not (np.rint(fine) == fine).all():
        return None
    bits = int(np.bitwise_or.reduce(fine.astype(np.int32)))
    return FINEST_UNIT + (bits & -bits).bit_length() - 1


def to_working(samples: Floats, centred: bool) -> Working:
    """Scale a channel that is not all zeros."""
    peak = float(max(samples.max(), -samples.min()))
    shift = min(NATIVE_SHIFT - math.frexp(peak)[1], SHIFTS[-1])
    # Scaling up is exact in float32. Scaling down could lose the smallest samples.
    fine = samples * (np.float32 if shift >= FINEST_UNIT else np.float64)(2.0 ** (shift - FINEST_UNIT))
    unit = largest_unit(fine)
    if unit is not None and peak <= 1 and unit - shift >= -NATIVE_SHIFT:
        unit, shift = unit + NATIVE_SHIFT - shift, NATIVE_SHIFT

    scaling = Scaling(shift, 0, silences(samples))
    values = working_values(samples[scaling.sounding(len(samples))], scaling)
    grain = 1 << max(unit or 0, 0)
    offset = round(float(values.sum(dtype=np.float64)) / len(values) / grain) * grain if centred else 0
    if unit is not None and max(float(values.max()) - offset, offset - float(values.min())) > 2.0 ** (unit + 24):
        offset = 0
    values -= offset
    return Working(values, scaling._replace(offset=offset), unit)


def working_values(samples: Floats, scaling: Scaling) -> Floats:
    return samples * np.float32(2.0**scaling.shift) - np.float32(scaling.offset)
