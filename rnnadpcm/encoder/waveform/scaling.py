"""Choosing a channel's `Scaling`."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rnnadpcm.format.scaling import FINEST_UNIT, NATIVE_SHIFT, SHIFTS, Scaling
from rnnadpcm.runtime.arrays import Floats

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


def to_working(samples: Floats, centred: bool) -> Working:
    """Scale a channel that is not all zeros."""
    peak = float(max(samples.max(), -samples.min()))
    shift = min(NATIVE_SHIFT - math.frexp(peak)[1], SHIFTS[-1])
    fine = samples * np.float64(2.0 ** (shift - FINEST_UNIT))
    integers, unit = fine.astype(np.int32), None
    if np.array_equal(integers, fine):
        bits = int(np.bitwise_or.reduce(integers))
        unit = FINEST_UNIT + (bits & -bits).bit_length() - 1
        if peak <= 1 and unit - shift >= -NATIVE_SHIFT:
            unit, shift = unit + NATIVE_SHIFT - shift, NATIVE_SHIFT

    scaling = Scaling(shift, 0, silences(samples))
    values = samples[scaling.sounding(len(samples))] * np.float64(2.0**shift)
    grain = 1 << max(unit or 0, 0)
    offset = round(float(values.mean()) / grain) * grain if centred else 0
    if unit is not None and max(values.max() - offset, offset - values.min()) > 2.0 ** (unit + 24):
        offset = 0
    return Working((values - offset).astype(np.float32), scaling._replace(offset=offset), unit)
